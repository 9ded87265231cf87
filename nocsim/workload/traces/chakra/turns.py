"""Making the delays that share a processor take turns."""

from collections.abc import Hashable, Mapping
from heapq import heappop, heappush

import numpy as np

from nocsim.workload.graphs.columns import Column
from nocsim.workload.graphs.graph import MessageGraph, all_waits


def take_turns(graph: MessageGraph, processors: Mapping[int, Hashable], flit_bytes: int) -> Column:
    """Pairs that make each row in `processors` wait for the one before it on its processor.

    A graph is fixed before it runs, so the order is that in which rows would be ready if each
    message took a cycle a flit. It agrees with every other wait, and so closes no cycle.
    """
    waiters, firsts, unmet = _waiters(graph)
    cycles = (graph.delay_cycles + graph.bytes.astype(np.float64) / flit_bytes).tolist()
    ready, heap = [0.0] * len(graph), [(0.0, row) for row, n in enumerate(unmet) if not n]
    latest, pairs = dict[Hashable, tuple[int, float]](), []
    while heap:
        start, row = heappop(heap)
        if row in processors:
            if before := latest.get(processors[row]):
                pairs.append((row, before[0]))
                start = max(start, before[1])
            latest[processors[row]] = (row, start + cycles[row])
        for waiter in waiters[firsts[row] : firsts[row + 1]]:
            ready[waiter] = max(ready[waiter], start + cycles[row])
            unmet[waiter] -= 1
            if not unmet[waiter]:
                heappush(heap, (ready[waiter], waiter))
    return np.array(pairs, np.int64).reshape(-1, 2)


def _waiters(graph: MessageGraph) -> tuple[list[int], list[int], list[int]]:
    """The waiters of all rows in turn, where each row's start, and how many each waits for."""
    pairs = all_waits(graph)
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]
    firsts = np.searchsorted(pairs[:, 1], np.arange(len(graph) + 1))
    unmet = np.bincount(pairs[:, 0], minlength=len(graph))
    return pairs[:, 0].tolist(), firsts.tolist(), unmet.tolist()
