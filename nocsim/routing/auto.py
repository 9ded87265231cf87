"""The routing that a scenario gets unless it asks for another."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from nocsim.routing.balanced import Balanced, TooLarge
from nocsim.routing.base import IfStaged, Routes, Routing, is_whole, whole_grid
from nocsim.routing.by_dimension import MOST_ROUTERS
from nocsim.routing.destination_tag import DestinationTag
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.routing.escape import MOST_FOR_DISTANCES, adaptive_in_tiers, tiered_escape
from nocsim.routing.hierarchical import Hierarchical
from nocsim.routing.minimal_adaptive import MinimalAdaptive
from nocsim.routing.nearest_common_ancestor import NearestCommonAncestor
from nocsim.routing.tiers import clos_routes
from nocsim.routing.up_down import UpDown
from nocsim.topology import Butterfly, Dragonfly, FatTree, MultiDimensional, Topology, TwoTiers
from nocsim.topology.base import Tiers
from nocsim.topology.network import Network

UP_DOWN_AS = "routing is up*/down*, which is not always minimal, because"
ONE_VC = f"{UP_DOWN_AS} there is only one VC"
OFF_THE_TIERS = (
    "routing does not follow the tiers of this {}, because some nodes have no route up and "
    "then down; packets adapt among the shortest ways, and VC 0 is an escape"
)


class Auto(Routing):
    """The default routing: quick, and free of deadlock on any connected network.

    It is dimension order on a whole grid, and their own routing on a whole fat tree, butterfly or
    dragonfly. Tiers of switches are climbed and then descended, by any of the shortest ways.
    Elsewhere it is "balanced", or "minimal_adaptive" if the network is too large for that.
    """

    kind: Literal["auto"] = "auto"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        return self.named_routes(topology, network, vcs)

    def named_routes(
        self, topology: Topology, network: Network, vcs: int, if_staged: IfStaged = None
    ) -> Routes:
        def by(routing: Routing) -> Routes:
            return routing.named_routes(topology, network, vcs, if_staged)

        if own := own_routing(topology, network, vcs):
            return by(own)
        if len(network.inputs_only):
            return by(Balanced())
        if tiers := topology.tiers():
            routes = _in_tiers(topology, tiers, network, vcs)
            if routes.adaptation or tiers.domain.any() or not routes.warnings:
                return routes
        if len(network.channels()[0]) == 2 * (network.alive.sum() - 1):  # a tree
            return by(UpDown())
        if not tiers and (clos := clos_routes(network, vcs)):
            return replace(clos, name=UpDown().kind)
        if not self.paths:  # which asks for a choice of routes
            with suppress(TooLarge):
                return by(Balanced())
        if tiers:
            return routes
        if vcs == 1:
            return replace(by(UpDown()), warnings=(ONE_VC,))
        if _can_adapt(network) and (network.box or network.routers <= MOST_FOR_DISTANCES):
            return by(MinimalAdaptive())
        why = (
            "the network is large and not a grid"
            if _can_adapt(network)
            else "it is too large for a table"
        )
        return replace(by(UpDown()), warnings=(f"{UP_DOWN_AS} {why}",) * (not self.paths))


def _can_adapt(network: Network) -> bool:
    """Whether heads wait at their inputs, and see credits."""
    bypasses = any(each.settings.bypass_hops > 1 for each in network.router_classes)
    return not (network.has_shared_buffers or bypasses or any(each.pfc for each in network.links))


def own_routing(topology: Topology, network: Network, vcs: int) -> Routing | None:
    """The routing that is made for this topology, if nothing is missing and the VCs are enough."""
    if grid := whole_grid(topology, network):
        return DimensionOrder() if vcs > 1 or not grid.wraps or grid.one_way else None
    if isinstance(topology, MultiDimensional) and is_whole(topology, network):
        return DimensionOrder() if vcs > 1 and network.routers <= MOST_ROUTERS else None
    if isinstance(topology, Butterfly):
        return DestinationTag()
    if isinstance(topology, FatTree) and is_whole(topology, network):
        return NearestCommonAncestor()
    if isinstance(topology, Dragonfly) and is_whole(topology, network) and vcs > 1:
        return Hierarchical()
    return None


def _in_tiers(topology: Topology, tiers: Tiers, network: Network, vcs: int) -> Routes:
    """Routes through tiers: oblivious, unless domains have no tiers, or faults have spoilt them."""
    routes = UpDown().named_routes(topology, network, vcs)
    if vcs == 1 or network.routers > MOST_FOR_DISTANCES or not _can_adapt(network):
        return routes
    if routes.warnings:
        off_the_tiers = replace(routes, warnings=(OFF_THE_TIERS.format(topology.kind),))
        return adaptive_in_tiers(off_the_tiers, tiers, network, vcs)
    has_adapters = isinstance(topology, TwoTiers) and topology.adapters
    if has_adapters and (escape := tiered_escape(routes, network)):
        return adaptive_in_tiers(escape, tiers, network, vcs)
    return routes
