"""Figures of finite workloads, and of requests with their replies."""

import numpy as np

from nocsim.results.figures import Completion, Spread
from nocsim.results.latency import Latency
from nocsim.results.tables import Column, RoundTripTable, Tables
from nocsim.scenario.scenario import Scenario
from nocsim.workload import Workload


def completion(scenario: Scenario, tables: Tables, index: int) -> Completion | None:
    """The figures of a class, if it is a finite workload."""
    traffic, workloads, table = scenario.traffic[index], tables.workloads, tables.messages
    if not isinstance(traffic, Workload):
        return None
    rows = slice(workloads.rows[:index].sum(), workloads.rows[: index + 1].sum())
    done, is_message = table.done[rows], table.destination[rows] >= 0
    arrived = is_message & (done >= 0)
    cycles = nanoseconds = algorithm = None
    if (done >= 0).all():
        cycles = int(done.max(initial=traffic.start_cycle)) - traffic.start_cycle
        nanoseconds = cycles / scenario.clock_ghz
        if nanoseconds and workloads.payload_bytes[index]:
            algorithm = float(workloads.payload_bytes[index] / nanoseconds)
    times = done - table.ready[rows]
    times = times if arrived.all() else times[arrived]
    alone = table.alone[rows][arrived] if traffic.has_slowdown else None
    return Completion(
        messages=int(is_message.sum()),
        arrived=len(times),
        cycles=cycles,
        ns=nanoseconds,
        algorithm_gbytes_per_s=algorithm,
        bus_gbytes_per_s=algorithm and float(algorithm * workloads.bus_factor[index]),
        slowdown=None if alone is None else _spread(times / alone),
        message_cycles=_spread(times),
    )


def _spread(values: Column) -> Spread | None:
    """This reorders them."""
    if not len(values):
        return None
    p50, p99 = np.percentile(values, [50, 99], method="inverted_cdf", overwrite_input=True)
    return Spread(float(values.mean()), float(p50), float(p99), float(values.max()))


def round_trip(table: RoundTripTable, rows: slice) -> Latency | None:
    histogram = table.histogram[rows].sum(axis=0)
    if not (count := int(histogram.sum())):
        return None
    mean, longest = float(table.cycles_sum[rows].sum() / count), int(table.cycles_max[rows].max())
    return Latency(count, mean, longest, None, histogram, table.bucket_edges)
