"""Up*/down* routes in which up is towards a topology's higher tiers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nocsim.routing.base import Routes, vc_range
from nocsim.routing.legal_hops import ENTRY_HOPS, legal_hops
from nocsim.routing.paths import UNREACHABLE, hops_from, in_chunks
from nocsim.topology.base import SCALE_OUT, Tiers
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.up_down import up_down
from nocsim_kernels.state.routing import LABEL

MOST_PAIRS = 2**28
"""The most pairs of a goal and a router in a table, at 4 bytes each."""


def fits_a_table(network: Network) -> bool:
    return _goals(network) * network.routers <= MOST_PAIRS


def clos_routes(network: Network, vcs: int) -> Routes | None:
    """Routes through the tiers of a graph that is like a folded Clos, or None for any other.

    There a tier is the distance from the nearest node. No link lies within a tier, those between
    two tiers are alike, and climbing and then descending is a shortest way between any two nodes.
    """
    from scipy.sparse.csgraph import dijkstra

    if not fits_a_table(network):
        return None
    if len(ends := np.unique(network.node_router[network.live_nodes])) == network.alive.sum():
        return None
    ports, start, end = network.channels()
    hops = dijkstra(network.matrix(), indices=ends, unweighted=True, min_only=True)
    tier = np.nan_to_num(hops, posinf=0).astype(int)
    speed = np.array([(x.latency_cycles, x.flits_per_cycle) for x in network.links])
    kinds = np.column_stack([np.minimum(tier[start], tier[end]), speed[network.link[ports]]])
    if (tier[start] == tier[end]).any() or len(np.unique(kinds, axis=0)) > tier.max():
        return None
    if not (routes := tiered_routes(Tiers(tier, np.zeros_like(tier)), network, vcs)):
        return None
    climbing = routes.table.reshape(-1, network.routers, 2)[ends, :, 0]
    return routes if (climbing == hops_from(network.matrix(), ends))[:, ends].all() else None


def tiered_routes(tiers: Tiers, network: Network, vcs: int) -> Routes | None:
    """Routes that climb the tiers and then descend, or None if two connected nodes have none.

    The table's rows end with that of the last router that has a node.
    """
    ends = np.unique(network.node_router[network.live_nodes])
    for tier in _arrangements(tiers, network):
        label = np.zeros(network.routers, LABEL)
        label["rank"] = _ranks(tier, network)
        table = legal_hops(network, label["rank"], _goals(network), tiers.domain == SCALE_OUT)
        if (most_hops := longest_route(table, network, ends)) is not None:
            return Routes(up_down, most_hops, vc_range(0, vcs), table=table.ravel(), label=label)
    return None


def longest_route(table: Integers, network: Network, starts: Integers) -> int | None:
    """The most hops from these routers to the nodes connected to them; None if one has no route."""
    from scipy.sparse.csgraph import connected_components

    table, most = table.reshape(-1, network.routers, 2), 0
    part = connected_components(network.matrix(), directed=False)[1]
    for goals in in_chunks(np.unique(network.node_router[network.live_nodes]), network.routers):
        hops = table[goals, :, 0][:, starts][part[goals, None] == part[starts]]
        if (hops == UNREACHABLE).any():
            return None
        most = max(most, int((hops % ENTRY_HOPS).max(initial=0)))
    return most


def hops_by_domains(tiers: Tiers, network: Network) -> Integers:
    """[goal, router]: the fewest hops by any route, with ENTRY_HOPS for each domain entered."""
    from scipy.sparse.csgraph import dijkstra

    _, start, end = network.channels()
    outside = tiers.domain == SCALE_OUT
    backwards = network.matrix(1.0 + ENTRY_HOPS * (outside[end] & ~outside[start]))
    hops = np.empty((_goals(network), network.routers), np.uint16)
    for goals in in_chunks(np.arange(len(hops)), network.routers):
        hops[goals] = np.minimum(dijkstra(backwards, indices=goals), UNREACHABLE)
    return hops


def _goals(network: Network) -> int:
    return int(network.node_router.max()) + 1


def _arrangements(tiers: Tiers, network: Network) -> Iterator[Integers]:
    """The tiers as they are; then without those of domains where a node has no link out."""
    yield tiers.tier
    _, start, end = network.channels()
    linked = start[tiers.domain[end] == SCALE_OUT]
    stranded = np.setdiff1d(network.node_router[network.live_nodes], linked)
    flattened = np.where(np.isin(tiers.domain, tiers.domain[stranded]), 0, tiers.tier)
    if len(linked) and (flattened != tiers.tier).any():
        yield flattened


def _ranks(tier: Integers, network: Network) -> Integers:
    """Each router's rank: by tier from the top, and within a tier by distance from a root."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    _, start, end = network.channels()
    level, shape = tier[start] == tier[end], (network.routers,) * 2
    within = csr_array((np.ones(level.sum()), (start[level], end[level])), shape=shape)
    roots = _roots(within, start[tier[end] > tier[start]], network)
    depth = dijkstra(within, indices=roots, unweighted=True, min_only=True)
    return np.asarray(np.lexsort((depth, -tier)).argsort())


def _roots(within: Any, climbers: Integers, network: Network) -> Integers:
    """Of each connected part, the router nearest its middle among those with a link up."""
    from scipy.sparse.csgraph import connected_components

    part = connected_components(within, directed=False)[1]
    off_centre = sum(
        (x - (np.bincount(part, x) / np.bincount(part))[part]) ** 2 for x in network.position.T
    )
    stuck = ~np.isin(np.arange(network.routers), climbers)
    order = np.lexsort((np.round(off_centre, 3), stuck))
    return np.asarray(order[np.unique(part[order], return_index=True)[1]])
