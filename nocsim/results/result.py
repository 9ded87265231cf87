"""The result of a run, and the figures that follow from its counts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from nocsim.base.frames import dataframe
from nocsim.files import PathLike
from nocsim.results.columns import flat_columns
from nocsim.results.completion import completion, round_trip
from nocsim.results.congestion import congestion
from nocsim.results.fairness import flow_results, jain_index, rank_error
from nocsim.results.figures import (
    ClassResult,
    Congestion,
    Energy,
    FlowResult,
    LinkUse,
    RankError,
    Totals,
    plain,
)
from nocsim.results.hdf5 import save_result
from nocsim.results.latency import Batches, Latency
from nocsim.results.limit import describe_limit, describe_links
from nocsim.results.observations import STALL_CAUSES, Observations
from nocsim.results.perfetto import write_perfetto
from nocsim.results.report import as_text
from nocsim.results.tables import Column, MessageTable, Tables, between
from nocsim.results.verdict import Status, measured_packets
from nocsim.scenario import Scenario

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `run` found. Loads are in flits per cycle for each node that sends."""

    scenario: Scenario
    status: Status
    reason: str
    """Why the run has this status, and what to do about it."""
    saturated: tuple[bool, ...]
    """By class."""
    deadlock: tuple[str, ...]
    """The channels that wait for each other in a circle, if any do."""
    warnings: tuple[str, ...]
    window: tuple[int, int]
    """The first measured cycle and the one after the last. A run may end before either."""
    completion_cycles: int | None
    """The cycle in which the last finite workload ended, if all did."""
    load: float
    """As asked for."""
    senders: int
    """Nodes that send traffic of any class."""
    simulation_seconds: float
    """Time spent stepping, without set-up or compilation."""
    tables: Tables
    """All the counts, as the result file holds them."""
    telemetry: Observations
    """What the scenario's `telemetry` asked for."""

    @property
    def cycles(self) -> int:
        """All that were simulated."""
        return int(self.tables.series.cycle[-1])

    @property
    def messages(self) -> MessageTable:
        """When each message of the finite workloads was ready, sent and complete."""
        return self.tables.messages

    @property
    def offered_load(self) -> float:
        """As measured, with what is still queued at the sources."""
        return float(self._rates(self.tables.series.created).sum() / self.senders)

    @property
    def accepted_load(self) -> float:
        return float(self._rates(self.tables.series.delivered).sum() / self.senders)

    @cached_property
    def latency(self) -> Latency | None:
        """From a packet's creation to its tail's arrival. None if there is no steady one."""
        return self._latency(slice(None), in_network=False)

    @cached_property
    def network_latency(self) -> Latency | None:
        """From the head's injection to the tail's arrival."""
        return self._latency(slice(None), in_network=True)

    @cached_property
    def round_trip(self) -> Latency | None:
        """From a request's creation until its reply is complete, over all classes of replies."""
        return self._round_trip(slice(None))

    @property
    def hops_mean(self) -> float | None:
        """Links between routers that a measured packet crossed."""
        packets = self.tables.classes.batch_packets.sum()
        return float(self.tables.classes.hops.sum() / packets) if packets else None

    @property
    def flit_hops(self) -> int:
        """Flits through routers over the whole run: the work that the simulator did."""
        return int(self.tables.routers.flits.sum())

    @property
    def packets(self) -> Totals:
        classes = self.tables.classes
        counts = classes.packets_injected, classes.packets_delivered, classes.packets_lost
        return Totals(*(int(each.sum()) for each in counts))

    @property
    def flits(self) -> Totals:
        series = self.tables.series
        return Totals(*(int(x[-1].sum()) for x in (series.injected, series.delivered, series.lost)))

    @cached_property
    def congestion(self) -> Congestion | None:
        """None without shared-buffer switches, pacing, timed changes or `routing.paths`."""
        return congestion(self.scenario, self.tables, self.window[1] - self.window[0])

    @cached_property
    def classes(self) -> dict[str, ClassResult]:
        offered = self._rates(self.tables.series.created)
        accepted = self._rates(self.tables.series.delivered)
        table, flows = self.tables.classes, self.tables.flows
        measured = measured_packets(self.tables.series, self.window)
        drained = self.scenario.run.drain and self.status != "interrupted"
        missed = table.late_packets + drained * (measured - table.batch_packets.sum(axis=1))
        return {
            name: ClassResult(
                saturated=self.saturated[index],
                offered_flits_per_cycle=float(offered[index]),
                accepted_flits_per_cycle=float(accepted[index]),
                latency=self._latency(slice(index, index + 1), in_network=False),
                network_latency=self._latency(slice(index, index + 1), in_network=True),
                share=float(accepted[index] / (accepted.sum() or 1)),
                missed_deadlines=int(missed[index]) if traffic.deadline_cycles else None,
                jain_index=jain_index(flows.flits_accepted[flows.traffic_class == index]),
                completion=completion(self, index),
                round_trip=self._round_trip(slice(index, index + 1)),
            )
            for index, (name, traffic) in enumerate(
                zip(self.scenario.class_names, self.scenario.traffic, strict=True)
            )
        }

    @cached_property
    def flows(self) -> list[FlowResult]:
        """Each source of each class; empty if there are more than `run.most_flows`."""
        return flow_results(self)

    @property
    def jain_index(self) -> float | None:
        """Jain's index of fairness over all flows' throughputs, each divided by its weight."""
        weights, flows = np.array([x.weight for x in self.scenario.traffic]), self.tables.flows
        return jain_index(flows.flits_accepted / weights[flows.traffic_class])

    @property
    def rank_error(self) -> RankError | None:
        """None unless a scheduler approximates a PIFO."""
        return rank_error(self.tables.queues)

    @property
    def energy(self) -> Energy:
        tables, series = self.tables, self.tables.series
        links = float(tables.links.energy.sum() + tables.nodes.energy.sum())
        routers = float(tables.routers.energy.sum())
        bits = (
            8
            * self.scenario.flit_bytes
            * int(between(series, series.delivered, *self.window).sum())
        )
        return Energy(links, routers, links + routers, (links + routers) / bits if bits else None)

    @cached_property
    def limit(self) -> str | None:
        """In words, what holds the run back, if anything is at its limit."""
        return describe_limit(self)

    @cached_property
    def digest(self) -> str:
        """A hash of all the statistics. No thread count or back end changes it."""
        return self.tables.digest()

    @property
    def stalls(self) -> dict[str, int] | None:
        """Cycles of waiting in the window, by cause; None without `telemetry.stalls`."""
        links, nodes = self.telemetry.link_stalls, self.telemetry.node_stalls
        if not (links and nodes):
            return None
        totals = {x: int(getattr(links, x).sum() + getattr(nodes, x).sum()) for x in STALL_CAUSES}
        return totals | {"source_queue": int(nodes.source_queue.sum())}

    @cached_property
    def link_utilization(self) -> Column:
        """For each row of `tables.links`, the share of its bandwidth used in the window."""
        links, (start, stop) = self.tables.links, self.window
        # The last flit that a link begins in the window may end after it.
        return np.asarray(links.window_flits / (links.capacity * max(stop - start, 1))).clip(max=1)

    def hot_links(self, count: int = 5) -> list[LinkUse]:
        """The busiest links between routers, the busiest first."""
        links, name = self.tables.links, self.scenario.topology.link_name
        use, stalls = self.link_utilization, self.telemetry.link_stalls
        rows = np.argsort(-use, kind="stable")[:count].tolist()
        return [
            LinkUse(
                name=name(links.source[row], links.destination[row]),
                source=int(links.source[row]),
                destination=int(links.destination[row]),
                flits=int(links.window_flits[row]),
                utilization=float(use[row]),
                limit=limit,
                stalls={x: int(getattr(stalls, x)[row]) for x in STALL_CAUSES} if stalls else None,
            )
            for row, limit in zip(rows, describe_links(self, rows), strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""
        return {key: plain(getattr(self, key)) for key in _SUMMARY}

    def to_dataframe(self, table: str = "classes") -> DataFrame:
        """A table for pandas: classes, flows, messages, links, ports, nodes, routers or series;
        or from telemetry, windows, link_windows, matrix, packets or hops."""
        return dataframe(flat_columns(self, table))

    def save(self, path: PathLike) -> None:
        """Write an HDF5 file, whole or not at all.

        An interrupted run replaces no other file. It goes beside one, as a warning says.
        """
        save_result(self, path)

    def save_perfetto(self, path: PathLike) -> None:
        """Write the traced packets' hops as a JSON file that Perfetto opens."""
        write_perfetto(self, path)

    def save_page(self, path: PathLike) -> None:
        """Write a report with plots, as one HTML page that needs no other file."""
        from nocsim.ui.display.page import save_page

        save_page(self, path)

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the links' use beside the latency distribution, and save that if given a path."""
        from nocsim.ui.plots import overview

        return overview(self, path)

    def __str__(self) -> str:
        return as_text(self)

    def __repr__(self) -> str:
        if self.completion_cycles is not None:
            return f"<Result {self.status} at cycle {self.completion_cycles:,}>"
        return f"<Result {self.status}: load {self.load:g}, latency {self.latency}>"

    def _repr_html_(self) -> str:
        from nocsim.ui.display.notebook import result_html

        return result_html(self)

    def _rates(self, totals: Column) -> Column:
        start, stop = self.window
        return between(self.tables.series, totals, start, stop) / max(stop - start, 1)

    def _round_trip(self, rows: slice) -> Latency | None:
        is_steady = not (any(self.saturated) or self.deadlock)
        return round_trip(self.tables.round_trips, rows) if is_steady else None

    def _latency(self, rows: slice, in_network: bool) -> Latency | None:
        table = self.tables.classes
        batches = Batches.of(table, rows, self.scenario.run.measure_cycles)
        packets = int(batches.packets.sum())
        if not packets or any(self.saturated[rows]) or self.deadlock:
            return None
        if in_network:
            mean, ci95 = float(table.network_latency_sum[rows].sum() / packets), None
            most, histogram = table.network_latency_max, table.network_latency_histogram
        else:
            mean, ci95 = batches.mean, batches.ci95()
            most, histogram = table.latency_max, table.latency_histogram
        longest = int(most[rows].max())
        return Latency(packets, mean, longest, ci95, histogram[rows].sum(0), table.bucket_edges)


_SUMMARY = (
    *("status", "reason", "cycles", "completion_cycles", "window"),
    *("load", "offered_load", "accepted_load"),
    *("latency", "network_latency", "round_trip", "hops_mean", "flit_hops"),
    *("packets", "flits", "classes"),
    *("jain_index", "rank_error", "congestion", "energy", "limit", "stalls"),
    *("deadlock", "warnings", "simulation_seconds", "digest"),
)
