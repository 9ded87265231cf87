"""The threads' statistics of classes, flows and queues, as tables."""

from dataclasses import fields

import numpy as np

from nocsim.engine.backends.run_state import RunState
from nocsim.hooks.compiling import hook_counters
from nocsim.results.tables import ClassTable, Column, FlowTable, QueueTable
from nocsim_kernels.state.network import COUNTERS
from nocsim_kernels.stats.histogram import bucket_edges


def trimmed(histogram: Column) -> tuple[Column, Column]:
    """A histogram up to its last used bucket, and the edges of those buckets."""
    buckets = int(1 + np.nonzero(histogram)[-1].max(initial=0))
    return histogram[..., :buckets].copy(), bucket_edges()[: buckets + 1]


def class_table(simulator: RunState) -> ClassTable:
    """Most columns are the kernels' tallies of the same names."""
    state, (histogram, edges) = simulator.state, trimmed(simulator.histogram())
    tallied = {each.name for each in fields(ClassTable)} & set(state.tally.dtype.names or ())
    counts = {name: simulator.tally(name) for name in tallied}
    counts_order = state.transport.traffic_class["counts_order"] if state.transport else False
    counts["packets_reordered"] = np.where(counts_order, counts["packets_reordered"], -1)
    return ClassTable(
        sources=np.array([len(each.senders) for each in simulator.plan.classes]),
        latency_histogram=histogram[:, 0],
        network_latency_histogram=histogram[:, 1],
        bucket_edges=edges,
        **counts,
    )


def flow_table(simulator: RunState, buckets: int) -> FlowTable:
    state, recorded = simulator.state, slice(None if len(simulator.state.flows.latency_sum) else 0)
    sources = [each.senders[recorded] for each in simulator.plan.classes]
    traffic_class = np.repeat(np.arange(len(sources)), [len(each) for each in sources])
    source, classes = np.concatenate(sources), state.traffic_class[traffic_class]
    rows = classes["first_flow"] + source * classes["flow_per_node"]
    names = set(state.flows._fields) - {"latency_histogram"}
    counts = {name: simulator.combined(f"flows.{name}")[rows] for name in names}
    used = [each[rows, :buckets] for each in simulator.parts("flows.latency_histogram")]
    return FlowTable(traffic_class, source, latency_histogram=np.sum(used, axis=0), **counts)


def queue_table(simulator: RunState) -> QueueTable:
    names = ("inversions", "rank_error_sum", "rank_error_max")
    counts, histogram = dict.fromkeys(names, np.array(0)), np.zeros(1, np.int64)
    if simulator.state.schedule:
        counts = {name: simulator.combined("schedule.errors", name)[0, ...] for name in names}
        histogram = simulator.combined("schedule.error_histogram")
    histogram, edges = trimmed(histogram)
    return QueueTable(rank_error_histogram=histogram, bucket_edges=edges, **counts)


def counters(simulator: RunState) -> dict[str, int]:
    own = {name: int(simulator.tally(name).sum()) for name in COUNTERS}
    return own | hook_counters(simulator.state, simulator.combined)
