"""Nearest-common-ancestor routing in a fat tree."""

from typing import Literal

from nocsim.routing.base import Routes, Routing, is_whole, vc_range
from nocsim.topology import FatTree, Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.fat_tree import fat_tree
from nocsim_kernels.state.routing import ANOTHER_DRAW, ONE_LOOK


class NearestCommonAncestor(Routing):
    """Climb a fat tree by random ports until the destination is below, then descend."""

    kind: Literal["nearest_common_ancestor"] = "nearest_common_ancestor"
    adaptive: bool = False
    """Draw two ports at each step up, and take the one with fewer credits in use."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if not (isinstance(topology, FatTree) and is_whole(topology, network)):
            raise self.unsuited(topology, "a fat tree with nothing missing")
        return Routes(
            relation=fat_tree,
            most_hops=2 * (topology.levels - 1),
            lower_vcs=vc_range(0, vcs),
            axes=(topology.arity,) * topology.levels,
            second_look=ANOTHER_DRAW if self.adaptive else ONE_LOOK,
        )
