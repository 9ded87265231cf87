"""Reading the kernels' counters during a run, and gathering them into tables at its end."""

import numpy as np

from nocsim.engine.simulator import Simulator
from nocsim.results.tables import (
    ClassTable,
    Column,
    LinkTable,
    NodeTable,
    RouterTable,
    SeriesTable,
    Tables,
)
from nocsim_kernels.sink import bucket_edges


class Recorder:
    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self._samples: dict[int, list[Column]] = {}
        self._port_flits: list[tuple[Column, Column]] = []
        self.sample()

    def sample(self) -> None:
        self._samples[self.simulator.now] = [
            self.simulator.tally(f"flits_{event}") for event in ("created", "injected", "delivered")
        ]

    def mark_window(self) -> None:
        """Call at the window's start and at its end."""
        self.sample()
        self._port_flits.append((self.simulator.flits_sent(), self.simulator.flits_injected()))

    def series(self) -> SeriesTable:
        return SeriesTable(np.array([*self._samples]), *np.stack([*self._samples.values()], axis=1))

    def tables(self) -> Tables:
        while len(self._port_flits) < 2:  # the run ended early
            self.mark_window()
        self.sample()
        network, flits = self.simulator.plan.network, self.simulator.flits_sent()
        sent, injected = (stop - start for start, stop in zip(*self._port_flits, strict=True))
        capacity = np.array([link.flits_per_cycle for link in network.links])
        ports, source, destination = network.channels()
        return Tables(
            classes=self._classes(),
            series=self.series(),
            links=LinkTable(
                source, destination, capacity[network.link[ports]], flits[ports], sent[ports]
            ),
            nodes=NodeTable(
                router=network.router_of[network.node_port],
                capacity=capacity[network.link[network.node_port]],
                window_sent=injected,
                window_received=sent[network.node_port],
            ),
            routers=RouterTable(network.position, np.add.reduceat(flits, network.first_port[:-1])),
        )

    def _classes(self) -> ClassTable:
        histogram, tally = self.simulator.histogram(), self.simulator.tally
        buckets = 1 + np.flatnonzero(histogram.any(axis=(0, 1))).max(initial=0)
        return ClassTable(
            sources=np.array([len(pattern.sources) for pattern in self.simulator.plan.patterns]),
            packets_injected=tally("packets_injected"),
            packets_delivered=tally("packets_delivered"),
            hops=tally("hops"),
            latency_max=tally("latency_max"),
            network_latency_max=tally("network_latency_max"),
            network_latency_sum=tally("network_latency_sum"),
            batch_packets=tally("batch_packets"),
            batch_latency=tally("batch_latency"),
            latency_histogram=histogram[:, 0, :buckets].copy(),
            network_latency_histogram=histogram[:, 1, :buckets].copy(),
            bucket_edges=bucket_edges()[: buckets + 1],
        )
