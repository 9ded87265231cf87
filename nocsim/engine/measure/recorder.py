"""Reading the kernels' counters during a run, and gathering them into tables at its end."""

from typing import NamedTuple

import numpy as np

from nocsim.engine.backends.run_state import RunState
from nocsim.engine.measure.deadlock import credit_starved_ports
from nocsim.engine.measure.message_tables import message_table, round_trip_table, workload_table
from nocsim.engine.measure.ports import port_table
from nocsim.engine.measure.tallies import class_table, flow_table, queue_table
from nocsim.plan.capacity import flits_to_fill, retry_limit
from nocsim.results.tables import (
    Column,
    LinkTable,
    NodeTable,
    RouterTable,
    SeriesTable,
    Tables,
)

SAMPLED = (
    "flits_created",
    "flits_injected",
    "flits_delivered",
    "flits_lost",
    "packets_created",
    "packets_delivered",
)


class _PortCounts(NamedTuple):
    """Flit counts by port, the nodes' included. In a mark, `resent` is by link with retry."""

    flits: Column
    resent: Column


class Recorder:
    def __init__(self, simulator: RunState) -> None:
        self.simulator = simulator
        self._samples: dict[int, list[Column]] = {}
        self._marks: list[tuple[int, _PortCounts]] = []
        self._starved = np.zeros(len(simulator.state.port), np.float32)
        """The cycles that each port lacked credits. A sample stands for those since the last."""
        self._starvation_samples, self._ended = 0, False
        self.sample()

    def sample(self) -> None:
        simulator = self.simulator
        if len(self._marks) == 1 and simulator.now not in self._samples:
            self._starved[credit_starved_ports(simulator.state)] += simulator.now - max(
                self._samples
            )
            self._starvation_samples += 1
        self._samples[simulator.now] = [simulator.tally(count) for count in SAMPLED]

    def mark_window(self) -> None:
        """Record the link counts, at the window's start and again at its end."""
        self.sample()
        state = self.simulator.state
        flits = self.simulator.link_flits()
        resent = state.retry["transmissions"] - state.retry["accepted"]
        # The buffers are still there, so this is when a run needs the most memory.
        compact = flits.astype(np.min_scalar_type(flits.max()))
        self._marks.append((self.simulator.now, _PortCounts(compact, resent)))

    def end_at(self, cycle: int) -> None:
        """Move the end of the window back to a cycle after which nothing happened."""
        last = self._samples[self.simulator.now]
        self._samples = {at: counts for at, counts in self._samples.items() if at < cycle}
        self._samples[cycle], self._marks[1], self._ended = last, (cycle, self._marks[1][1]), True

    @property
    def window(self) -> tuple[int, int]:
        """The start and the end of the window, once both have been marked."""
        return self._marks[0][0], self._marks[1][0]

    def arrays(self) -> dict[str, Column]:
        """All that has been recorded, for `restore`."""
        arrays = {
            "cycles": np.array([*self._samples]),
            "samples": np.array([*self._samples.values()]),
        }
        arrays |= {
            "starved": self._starved,
            "starvation_samples": np.array(self._starvation_samples),
        }
        for place, (cycle, (flits, resent)) in enumerate(self._marks):
            arrays |= {
                f"mark{place}": np.array(cycle),
                f"flits{place}": flits,
                f"resent{place}": resent,
            }
        return arrays

    def restore(self, arrays: dict[str, Column]) -> None:
        self._samples = dict(
            zip(arrays["cycles"].tolist(), map(list, arrays["samples"]), strict=True)
        )
        self._starved[:], self._starvation_samples = (
            arrays["starved"],
            int(arrays["starvation_samples"]),
        )
        self._marks = [
            (int(arrays[f"mark{i}"]), _PortCounts(arrays[f"flits{i}"], arrays[f"resent{i}"]))
            for i in range(2)
            if f"mark{i}" in arrays
        ]

    def series(self) -> SeriesTable:
        return SeriesTable(np.array([*self._samples]), *np.stack([*self._samples.values()], axis=1))

    def tables(self) -> Tables:
        """Build the result's tables. This discards the buffers, so no step may follow."""
        while len(self._marks) < 2:  # the run ended early
            self.mark_window()
        if not self._ended:
            self.sample()
        self.simulator.discard_buffers()
        (start, before), (stop, after) = self._marks
        resent = np.zeros(len(after.flits), np.int64)
        resent[self.simulator.state.retry["port"]] = after.resent - before.resent
        window = _PortCounts(after.flits.astype(np.int64) - before.flits.astype(np.int64), resent)
        return Tables(
            classes=(classes := class_table(self.simulator)),
            flows=flow_table(self.simulator, len(classes.bucket_edges) - 1),
            queues=queue_table(self.simulator),
            series=self.series(),
            messages=message_table(self.simulator),
            workloads=workload_table(self.simulator.plan),
            round_trips=round_trip_table(self.simulator),
            links=self._links(window),
            ports=port_table(
                self.simulator.state, self.simulator.plan, int(self.series().cycle[-1])
            ),
            nodes=self._nodes(window),
            routers=self._routers(window, stop - start),
        )

    def _link_energy(self, window: _PortCounts, ports: Column) -> Column:
        planned = self.simulator.plan.ports
        each = np.array([port.out.pj_per_flit for port in planned.classes])[planned.kind[ports]]
        return np.asarray((window.flits[ports] + window.resent[ports]) * each)

    def _links(self, window: _PortCounts) -> LinkTable:
        plan = self.simulator.plan
        ports, source, destination = plan.network.channels()
        classes, kind = plan.ports.classes, plan.ports.kind[ports]
        samples, cycles = self._starvation_samples, max(self.window[1] - self.window[0], 1)
        starved = np.rint(self._starved[ports] / cycles * samples).clip(max=samples)
        return LinkTable(
            source=source,
            destination=destination,
            capacity=np.array([port.out.flits_per_cycle for port in classes])[kind],
            retry_limit=np.array([retry_limit(port) for port in classes])[kind],
            buffer_flits=np.array([port.peer_depth for port in classes], np.int32)[kind],
            buffer_flits_needed=np.array([flits_to_fill(port) for port in classes], np.int32)[kind],
            flits=self.simulator.link_flits()[ports],
            window_flits=window.flits[ports],
            window_resent=window.resent[ports],
            credit_starved=starved.astype(np.uint16),
            samples=np.array(samples),
            energy=self._link_energy(window, ports),
        )

    def _nodes(self, window: _PortCounts) -> NodeTable:
        network, peer = self.simulator.plan.network, self.simulator.plan.ports.peer
        capacity = np.array([wire.flits_per_cycle for wire in network.links])
        to_node = network.terminals.reshape(-1, network.nodes)
        from_node = peer[to_node]
        energy = self._link_energy(window, to_node) + self._link_energy(window, from_node)
        return NodeTable(
            router=network.node_router,
            capacity=capacity[network.link[to_node]].sum(axis=0),
            window_sent=window.flits[from_node].sum(axis=0),
            window_received=window.flits[to_node].sum(axis=0),
            energy=energy.sum(axis=0),
        )

    def _routers(self, window: _PortCounts, cycles: int) -> RouterTable:
        network, clock_ghz = self.simulator.plan.network, self.simulator.plan.scenario.clock_ghz

        def through_switch(by_port: Column) -> Column:
            return np.diff(np.append(0, by_port.cumsum())[network.first_port])

        costs = [(each.pj_per_flit, each.idle_mw) for each, _ in network.router_classes]
        pj_per_flit, idle_mw = np.array(costs)[network.router_class].T
        idle_pj = idle_mw * network.alive * cycles / clock_ghz
        return RouterTable(
            position=network.position,
            coordinates=network.cell,
            die=network.die,
            alive=network.alive,
            flits=through_switch(self.simulator.flits_sent()),
            energy=through_switch(window.flits) * pj_per_flit + idle_pj,
        )
