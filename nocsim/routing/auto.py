"""The routing that a scenario gets unless it asks for another."""

from dataclasses import replace
from typing import Literal

import numpy as np

from nocsim.routing.base import Routes, Routing, is_whole, whole_grid
from nocsim.routing.destination_tag import DestinationTag
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.routing.escape import MOST_FOR_DISTANCES, adaptive_in_tiers, tiered_escape, with_escape
from nocsim.routing.hierarchical import Hierarchical
from nocsim.routing.nearest_common_ancestor import NearestCommonAncestor
from nocsim.routing.paths import hops_from, longest
from nocsim.routing.up_down import UpDown
from nocsim.topology import Butterfly, Dragonfly, FatTree, Topology, TwoTiers
from nocsim.topology.base import Tiers
from nocsim.topology.mesh import neighbours
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.detours import by_detours
from nocsim_kernels.routing.relations.minimal import by_distance

MOST_FOR_DISTANCES_ON_A_GRID = 4096
UP_DOWN_AS = "routing is up*/down*, which is not always minimal, because"
ONE_VC = f"{UP_DOWN_AS} there is only one VC"
STEERS_BLINDLY = (
    f"a grid of over {MOST_FOR_DISTANCES_ON_A_GRID:,} routers is routed by coordinates, which is "
    "not minimal where dies have few links between them; raise topology.links_per_edge, or "
    "compare hops_mean with that of routing.kind = 'shortest_path' at a light load"
)
OFF_THE_TIERS = (
    "routing does not follow the tiers of this {}, because faults leave some nodes no route up and "
    "then down; packets adapt among the shortest ways, and VC 0 is an escape"
)


class Auto(Routing):
    """The default routing: free of deadlock on any connected network, and minimal if it can be.

    It is dimension order on a whole grid, and their own routing on a whole fat tree, butterfly or
    dragonfly. Tiers of switches are climbed and then descended, by any of the shortest ways.
    Elsewhere packets adapt among the shortest ways, and VC 0 is an up*/down* escape.
    """

    kind: Literal["auto"] = "auto"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if own := own_routing(topology, network, vcs):
            return own.routes(topology, network, vcs)
        if tiers := topology.tiers():
            return _in_tiers(topology, tiers, network, vcs)
        is_tree = len(network.channels()[0]) == 2 * (network.alive.sum() - 1)
        if is_tree:
            return UpDown().routes(topology, network, vcs)
        if vcs == 1 or not (network.box or network.routers <= MOST_FOR_DISTANCES):
            warning = ONE_VC if vcs == 1 else f"{UP_DOWN_AS} the network is large and not a grid"
            return replace(UpDown().routes(topology, network, vcs), warnings=(warning,))
        return _adaptive(UpDown().routes(topology, network, 1), network, vcs)


def own_routing(topology: Topology, network: Network, vcs: int) -> Routing | None:
    """The routing that is made for this topology, if nothing is missing and the VCs are enough."""
    if grid := whole_grid(topology, network):
        return DimensionOrder() if vcs > 1 or not grid.wraps or grid.one_way else None
    if isinstance(topology, Butterfly):
        return DestinationTag()
    if isinstance(topology, FatTree) and is_whole(topology, network):
        return NearestCommonAncestor()
    if isinstance(topology, Dragonfly) and is_whole(topology, network) and vcs > 1:
        return Hierarchical()
    return None


def _in_tiers(topology: Topology, tiers: Tiers, network: Network, vcs: int) -> Routes:
    """Routes through tiers: oblivious, unless domains have no tiers, or faults have spoilt them."""
    routes = UpDown().routes(topology, network, vcs)
    if vcs == 1 or network.routers > MOST_FOR_DISTANCES:
        return routes
    if routes.warnings:
        off_the_tiers = replace(routes, warnings=(OFF_THE_TIERS.format(topology.kind),))
        return adaptive_in_tiers(off_the_tiers, tiers, network, vcs)
    has_adapters = isinstance(topology, TwoTiers) and topology.adapters
    if has_adapters and (escape := tiered_escape(routes, network)):
        return adaptive_in_tiers(escape, tiers, network, vcs)
    return routes


def _adaptive(escape: Routes, network: Network, vcs: int) -> Routes:
    routes = with_escape(escape, network, vcs)
    if network.box and network.routers > MOST_FOR_DISTANCES_ON_A_GRID:
        step = _steps(network, network.box)
        warnings = (STEERS_BLINDLY,) if _has_walls(network, network.box, step) else ()
        return replace(routes, adaptation=by_detours, step=step, warnings=warnings)
    distance = hops_from(network.matrix(), np.arange(network.routers))
    most_hops = longest(distance)
    return replace(routes, adaptation=by_distance, distance=distance.ravel(), most_hops=most_hops)


def _steps(network: Network, box: tuple[int, ...]) -> Integers:
    """[router, dimension, up or down], flattened: the port to the next cell, or -1."""
    ports, start, end = network.channels()
    step = np.full((network.routers, len(box), 2), -1, np.int32)
    straight = sum(x[start] != x[end] for x in network.cell.T) == 1
    for dimension, x in enumerate(network.cell.T):
        for down, move in enumerate((1, -1)):
            error = x[end] - x[start] - move
            wraps = network.grid and network.grid.wraps
            fits = (
                straight
                & ((error % box[dimension] if wraps else error) == 0)
                & (x[end] != x[start])
            )
            step[start[fits], dimension, down] = ports[fits]
    return step.ravel()


def _has_walls(network: Network, box: tuple[int, ...], step: Integers) -> bool:
    """Whether, in some dimension, at most half of the live routers that face a die link to it."""
    for dimension in range(len(box) if network.die.any() else 0):
        pairs = neighbours(box, dimension)
        facing = (np.ptp(network.die[pairs], axis=1) > 0) & network.alive[pairs].all(axis=1)
        linked = step.reshape(-1, len(box), 2)[pairs[facing, 0], dimension, 0] >= 0
        if len(linked) and linked.mean() <= 0.5:
            return True
    return False
