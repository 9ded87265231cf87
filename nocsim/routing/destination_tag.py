"""Destination-tag routing through a butterfly."""

from typing import Literal

from nocsim.routing.base import Routes, Routing, vc_range
from nocsim.topology import Butterfly, Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.destination_tag import destination_tag
from nocsim_kernels.routing.relations.fat_tree import fat_tree


class DestinationTag(Routing):
    """Routing in a butterfly: each stage takes the output that a digit of the destination names."""

    kind: Literal["destination_tag"] = "destination_tag"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if not isinstance(topology, Butterfly):
            raise self.unsuited(topology, "a butterfly")
        return Routes(
            # A crossbar is also a tree of one level, which the plain variant serves.
            relation=destination_tag if topology.stages > 1 else fat_tree,
            most_hops=topology.stages - 1,
            lower_vcs=vc_range(0, vcs),
            axes=(topology.arity,) * topology.stages,
        )
