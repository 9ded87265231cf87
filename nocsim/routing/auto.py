"""The routing that a scenario gets unless it asks for another."""

from typing import Literal

from nocsim.errors import InputError
from nocsim.routing.base import Routes, Routing
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.routing.nearest_common_ancestor import NearestCommonAncestor
from nocsim.topology import FatTree, Topology
from nocsim.topology.network import Network


class Auto(Routing):
    """The usual routing of the topology, always free of deadlock."""

    kind: Literal["auto"] = "auto"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if network.grid:
            return DimensionOrder().routes(topology, network, vcs)
        if isinstance(topology, FatTree):
            return NearestCommonAncestor().routes(topology, network, vcs)
        raise InputError(
            f"routing.kind = 'auto' has no safe routing for a {topology.kind}; "
            "use 'shortest_path', which can deadlock"
        )
