"""From graphs of messages to the kernels' records and edges."""

from typing import NamedTuple

import numpy as np

from nocsim.plan import Plan
from nocsim.plan.workloads import ROWS_AT_ONCE, Placed
from nocsim.topology.network import Integers
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.messages import COMPLETE, DELAY, EDGE_BITS, FAR, SENT


class Edges(NamedTuple):
    edge: Integers
    far_events: int
    """The number of events that will pass through the outbox."""


def first_copies(placed: Placed) -> Integers:
    """For each row, the first of its multicast, or itself."""
    rows = np.arange(len(placed.graph), dtype=np.int32)
    return np.asarray(np.maximum.accumulate(rows * (placed.graph.copy == 0)))


def fill_rows(placed: Placed, traffic_class: int, message: Array) -> None:
    """Fill in a graph's records. Each row also waits for the start, and a copy waits for ever."""
    graph = placed.graph
    for rows in placed.pieces():
        own = message[rows]
        own["source"], own["destination"] = placed.sources(rows), placed.destinations(rows)
        own["flits"] = own["unsent"] = own["unarrived"] = placed.flits(rows)
        own["ready"] = graph.cycle[rows].astype(np.int64) + placed.workload.start_cycle
        own["due"], own["done"], own["traffic_class"] = graph.delay_cycles[rows], -1, traffic_class
        own["awaited"] += 1 + graph.copy[rows]


def link_rows(plan: Plan, message: Array) -> Edges:
    """Build the edges. The sort needs much memory, so it runs before the records are filled."""
    keys: list[Integers] = [np.zeros(0, np.int64)]
    for each, first in zip(plan.classes, plan.first_rows, strict=False):
        if each.placed:
            keys += _keys(each.placed, first)
    ordered = np.concatenate(keys)
    del keys
    ordered.sort()
    edge, awaited = ordered.astype(np.int32), (ordered >> 32).astype(np.int32)
    del ordered

    for first in range(0, len(message), ROWS_AT_ONCE):
        rows = message[first : first + ROWS_AT_ONCE]
        rows["first_edge"] = awaited.searchsorted(
            np.arange(first, first + len(rows), dtype=np.int32)
        )
    for first in range(0, len(edge), ROWS_AT_ONCE):
        edges, rows = edge[first : first + ROWS_AT_ONCE], awaited[first : first + ROWS_AT_ONCE]
        np.add.at(message["awaited"], edges >> EDGE_BITS, 1)
        for event in (COMPLETE, SENT):
            message["far_events"][rows[edges & (1 << EDGE_BITS) - 1 == event | FAR]] |= 1 << event
    return Edges(edge, int(np.bitwise_count(message["far_events"]).sum()))


def _keys(placed: Placed, first_row: int) -> list[Integers]:
    """A sort key for each dependency: the awaited row in the high bits, and its edge in the low."""
    graph, keys = placed.graph, []
    leaders = first_copies(placed) if len(graph.after_sent) and graph.copy.any() else None
    for pairs, event in ((graph.after, COMPLETE), (graph.after_sent, SENT)):
        for first in range(0, len(pairs), ROWS_AT_ONCE):
            waiter, awaited = pairs[first : first + ROWS_AT_ONCE].astype(np.int64).T
            if event == SENT and leaders is not None:
                awaited = leaders[awaited].astype(np.int64)
            ends = placed.destinations(awaited)
            at_source = (ends == DELAY) | (event == SENT)
            far = np.where(at_source, placed.sources(awaited), ends) != placed.sources(waiter)
            kind = np.where(ends == DELAY, COMPLETE, event) | far * FAR
            keys.append(first_row + awaited << 32 | first_row + waiter << EDGE_BITS | kind)
    return keys
