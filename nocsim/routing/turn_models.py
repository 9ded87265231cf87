"""Adaptive routing on a flat mesh, kept safe by forbidding some turns."""

from typing import ClassVar, Literal

from nocsim.routing.base import Routes, Routing, grid_diameter, vc_range
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.state.routing import BY_RELATION, ODD_EVEN, WEST_FIRST


class TurnModel(Routing):
    """Of the minimal ports that the model allows, take the one with the most VCs ready."""

    relation: ClassVar[int]

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = self.require_grid(topology, network, wraps=False)
        if len(grid.shape) != 2:
            raise self.unsuited(topology, "a mesh of two dimensions")
        hops, all_vcs = grid_diameter(topology, grid), vc_range(0, vcs)
        return Routes(self.relation, hops, all_vcs, axes=grid.shape, adaptation=BY_RELATION)


class WestFirst(TurnModel):
    """Go all the way west, towards lower x, first; and then adapt."""

    kind: Literal["west_first"] = "west_first"
    relation: ClassVar[int] = WEST_FIRST


class OddEven(TurnModel):
    """Adapt, but never turn out of the east in an even column, nor into the west in an odd one."""

    kind: Literal["odd_even"] = "odd_even"
    relation: ClassVar[int] = ODD_EVEN
