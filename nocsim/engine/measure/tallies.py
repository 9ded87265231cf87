"""The threads' statistics of classes, flows and queues, as tables."""

import numpy as np

from nocsim.engine.backends.run_state import RunState
from nocsim.hooks.compiling import hook_counters
from nocsim.results.tables import ClassTable, Column, FlowTable, QueueTable
from nocsim_kernels.state.network import COUNTERS
from nocsim_kernels.stats.histogram import bucket_edges


def used_buckets(histogram: Column) -> int:
    return int(1 + np.nonzero(histogram)[-1].max(initial=0))


def class_table(simulator: RunState) -> ClassTable:
    histogram, tally = simulator.histogram(), simulator.tally
    buckets = used_buckets(histogram)
    transport = simulator.state.transport
    counts_order = transport.traffic_class["counts_order"] if transport else False
    return ClassTable(
        sources=np.array([len(each.senders) for each in simulator.plan.classes]),
        packets_injected=tally("packets_injected"),
        packets_delivered=tally("packets_delivered"),
        packets_lost=tally("packets_lost"),
        packets_resent=tally("packets_resent"),
        packets_reordered=np.where(counts_order, tally("packets_reordered"), -1),
        hops=tally("hops"),
        late_packets=tally("late_packets"),
        latency_max=tally("latency_max"),
        network_latency_max=tally("network_latency_max"),
        network_latency_sum=tally("network_latency_sum"),
        batch_packets=tally("batch_packets"),
        batch_latency=tally("batch_latency"),
        latency_histogram=histogram[:, 0, :buckets].copy(),
        network_latency_histogram=histogram[:, 1, :buckets].copy(),
        bucket_edges=bucket_edges()[: buckets + 1],
    )


def flow_table(simulator: RunState, buckets: int) -> FlowTable:
    state, recorded = simulator.state, slice(None if len(simulator.state.flows.latency_sum) else 0)
    sources = [each.senders[recorded] for each in simulator.plan.classes]
    traffic_class = np.repeat(np.arange(len(sources)), [len(each) for each in sources])
    source, classes = np.concatenate(sources), state.traffic_class[traffic_class]
    rows = classes["first_flow"] + source * classes["flow_per_node"]
    counts = {name: simulator.combined(f"flows.{name}")[rows] for name in state.flows._fields}
    counts["latency_histogram"] = counts["latency_histogram"][:, :buckets].copy()
    return FlowTable(traffic_class, source, **counts)


def queue_table(simulator: RunState) -> QueueTable:
    names = ("inversions", "rank_error_sum", "rank_error_max")
    counts, histogram = dict.fromkeys(names, np.array(0)), np.zeros(1, np.int64)
    if simulator.state.schedule:
        counts = {name: simulator.combined("schedule.errors", name)[0, ...] for name in names}
        histogram = simulator.combined("schedule.error_histogram")
    buckets = used_buckets(histogram)
    edges = bucket_edges()[: buckets + 1]
    return QueueTable(rank_error_histogram=histogram[:buckets], bucket_edges=edges, **counts)


def counters(simulator: RunState) -> dict[str, int]:
    own = {name: int(simulator.tally(name).sum()) for name in COUNTERS}
    return own | hook_counters(simulator.state, simulator.combined)
