"""Adaptive routing on a flat mesh, kept safe by forbidding some turns."""

from typing import ClassVar, Literal

from nocsim.routing.base import Relation, Routes, Routing, grid_diameter, vc_range
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.odd_even import odd_even
from nocsim_kernels.routing.relations.west_first import west_first


class TurnModel(Routing):
    """Of the minimal ports that the model allows, take the one with the most VCs ready."""

    relation: ClassVar[Relation]

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = self.require_grid(topology, network, wraps=False)
        if len(grid.shape) != 2:
            raise self.unsuited(topology, "a mesh of two dimensions")
        relation = type(self).relation
        hops, all_vcs = grid_diameter(topology, grid), vc_range(0, vcs)
        return Routes(relation, hops, all_vcs, axes=grid.shape, adaptation=relation)


class WestFirst(TurnModel):
    """Go all the way west, towards lower x, first; and then adapt."""

    kind: Literal["west_first"] = "west_first"
    relation: ClassVar[Relation] = west_first


class OddEven(TurnModel):
    """Adapt, but never turn out of the east in an even column, nor into the west in an odd one."""

    kind: Literal["odd_even"] = "odd_even"
    relation: ClassVar[Relation] = odd_even
