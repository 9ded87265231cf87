"""The table of an up*/down* routing."""

import numpy as np

from nocsim.routing.paths import UNREACHABLE
from nocsim.topology.network import Flags, Integers, Network

GOALS_AT_ONCE = 2048
ENTRY_HOPS = 2**14
"""The hops that entering a domain counts for: more than any route within one."""


def legal_hops(
    network: Network, rank: Integers, goals: int, outside: Flags | None = None
) -> Integers:
    """[goal, router, 2]: the hops left while still free to climb, and once descending.

    The goals are the first so many routers. Down is towards a higher rank. A hop down from a
    router that is `outside` to one that is not counts ENTRY_HOPS more.
    """
    matrix, order = network.matrix(), np.argsort(rank).tolist()
    neighbours = np.split(matrix.indices, matrix.indptr[1:-1])
    above = [each[rank[each] < own] for each, own in zip(neighbours, rank, strict=True)]
    below = [each[rank[each] > own] for each, own in zip(neighbours, rank, strict=True)]
    outside = np.zeros(network.routers, np.bool_) if outside is None else outside
    gates = [x for x in np.flatnonzero(~outside) if len(above[x]) and outside[above[x]].all()]

    table = np.empty((goals, network.routers, 2), np.uint16)
    for first in range(0, goals, GOALS_AT_ONCE):
        rows = table[first : first + GOALS_AT_ONCE]
        hops = np.full((network.routers, len(rows)), UNREACHABLE, np.uint16)
        np.fill_diagonal(hops[first:], 0)
        for router in reversed(order):
            ways = below[router]
            if outside[router]:
                _improve(hops, router, ways[~outside[ways]], 1 + ENTRY_HOPS)
                ways = ways[outside[ways]]
            _improve(hops, router, ways, 1)
        rows[..., 1] = hops.T
        for router in gates:  # ENTRY_HOPS would make every way in look like a step closer
            detour = hops[router].astype(int) + 1 + ENTRY_HOPS > hops[above[router]].max(axis=0)
            rows[detour, router, 1] = UNREACHABLE
        for router in order:
            _improve(hops, router, above[router], 1)
        rows[..., 0] = hops.T
    return table


def _improve(hops: Integers, router: int, ways: Integers, step: int) -> None:
    if len(ways):
        nearest = hops[ways].min(axis=0, initial=UNREACHABLE - step)
        np.minimum(hops[router], nearest + step, out=hops[router])
