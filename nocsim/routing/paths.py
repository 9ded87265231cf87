"""Shortest paths and routes as arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nocsim.topology.network import Integers

ENTRIES_AT_ONCE = 2**21
UNREACHABLE = 2**16 - 1
MOST_SWEEPS = 20
"""So many take about half as long as a search from every vertex."""


def in_chunks(routers: Integers, row_length: int) -> Iterator[Integers]:
    """Split routers into chunks so small that a row for each takes little memory."""
    step = max(1, ENTRIES_AT_ONCE // row_length)
    return (routers[first : first + step] for first in range(0, len(routers), step))


def hops_from(matrix: Any, starts: Integers) -> Integers:
    """[starts, vertices]: the distance to each vertex of a sparse matrix, or UNREACHABLE."""
    from scipy.sparse.csgraph import dijkstra

    hops, matrix = np.empty((len(starts), matrix.shape[0]), np.uint16), matrix.astype(float)
    for rows in in_chunks(np.arange(len(starts)), matrix.shape[0]):
        found = dijkstra(matrix, indices=starts[rows])
        hops[rows] = np.minimum(found, UNREACHABLE)
    return hops


def hops_from_all(matrix: Any) -> Integers:
    """`hops_from` every vertex, where no distance comes within an edge of UNREACHABLE."""
    hops = _by_sweeps(matrix)
    return hops_from(matrix, np.arange(matrix.shape[0])) if hops is None else hops


def _by_sweeps(matrix: Any) -> Integers | None:
    """Let each edge improve its start's whole row from its end's; or None if that takes long.

    A sweep takes the edges towards a root, and then those away from it. So it takes as many as the
    times that a shortest path turns from the one kind to the other, which are mostly few.
    """
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    rank, edges = reverse_cuthill_mckee(matrix.tocsr()).argsort(), matrix.tocoo()
    start, end, length = edges.row, edges.col, edges.data.astype(np.uint16)
    order = np.argsort(np.where(rank[end] < rank[start], rank[start], 2 * len(rank) - rank[start]))
    far = UNREACHABLE - int(length.max(initial=0))
    hops, onward = np.full(matrix.shape, far, np.uint16), np.empty(len(rank), np.uint16)
    np.fill_diagonal(hops, 0)
    rows, total = list(hops), None
    steps = [(rows[start[x]], rows[end[x]], length[x]) for x in order]
    for _ in range(MOST_SWEEPS):
        for own, across, step in steps:
            np.minimum(own, np.add(across, step, out=onward), out=own)
        before, total = total, hops.sum(axis=1, dtype=np.uint32).sum()
        if total == before:
            for row in rows:
                row[row == far] = UNREACHABLE
            return hops
    return None


def longest(hops: Integers) -> int:
    return int(hops.max(initial=0, where=hops != UNREACHABLE))


def path_ends(following: Integers) -> tuple[Integers, Integers]:
    """Follow each row's pointers until one points at itself. Give the ends, and the steps taken.

    A path that runs into a loop ends somewhere on that loop.
    """
    rows, end = np.arange(len(following))[:, None], following
    steps = (end != np.arange(end.shape[1])).astype(np.int64)
    for _ in range(end.shape[1].bit_length()):
        steps, end = steps + steps[rows, end], end[rows, end]
    return end, steps
