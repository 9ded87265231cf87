"""Figures by flow, and of how well queues kept to their ranks."""

import numpy as np

from nocsim.results.figures import FlowResult, RankError
from nocsim.results.latency import Latency
from nocsim.results.tables import Column, QueueTable, Tables
from nocsim.scenario.scenario import Scenario


def jain_index(rates: Column) -> float | None:
    """1 if all are equal, down to 1/n if one of n has everything."""
    rates = rates.astype(float)
    return float(rates.sum() ** 2 / (len(rates) * (rates @ rates))) if rates.any() else None


def why_no_flows(tables: Tables) -> str:
    if not tables.classes.sources.any():
        return "there are no flows, as no node sends anything"
    return "there were too many flows to record; raise run.most_flows"


def flow_results(
    scenario: Scenario, tables: Tables, window_cycles: int, steady_classes: list[bool]
) -> list[FlowResult]:
    flows, names, edges = tables.flows, scenario.class_names, tables.classes.bucket_edges
    total = max(int(flows.flits_accepted.sum()), 1)

    def one(row: int, index: int) -> FlowResult:
        histogram, latency = flows.latency_histogram[row], None
        steady = steady_classes[index]
        if steady and (packets := int(histogram.sum())):
            mean, longest = float(flows.latency_sum[row] / packets), int(flows.latency_max[row])
            latency = Latency(packets, mean, longest, None, histogram, edges)
        has_deadline = steady and scenario.traffic[index].deadline_cycles
        return FlowResult(
            traffic_class=names[index],
            source=int(flows.source[row]),
            accepted_flits_per_cycle=float(flows.flits_accepted[row] / max(window_cycles, 1)),
            share=float(flows.flits_accepted[row] / total),
            latency=latency,
            missed_deadlines=int(flows.late_packets[row]) if has_deadline else None,
        )

    return [one(row, index) for row, index in enumerate(flows.traffic_class.tolist())]


def rank_error(queues: QueueTable) -> RankError | None:
    if not (packets := int(np.sum(queues.rank_error_histogram))):
        return None
    mean, most = float(queues.rank_error_sum / packets), int(queues.rank_error_max)
    spread = Latency(packets, mean, most, None, queues.rank_error_histogram, queues.bucket_edges)
    return RankError(packets, int(queues.inversions), mean, spread.p99, most)
