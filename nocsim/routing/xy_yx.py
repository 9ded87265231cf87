"""Dimension order, forwards or backwards at random."""

from typing import Literal

from nocsim.routing.base import Routes, Routing, grid_diameter, require_vcs, vc_range
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.strides import strides
from nocsim_kernels.routing.relations.xy_yx import xy_or_yx
from nocsim_kernels.state.routing import ONE_LOOK, THE_OTHER_OPTION


class XYYX(Routing):
    """A routing in which each packet draws XY on the lower VCs or YX on the upper ones."""

    kind: Literal["xy_yx"] = "xy_yx"
    adaptive: bool = False
    """Take the order whose first port has fewer credits in use, and toss only on a tie."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = self.require_any_grid(topology, network, wraps=False)
        require_vcs(vcs, 2, "XY/YX routing")
        return Routes(
            relation=xy_or_yx if network.grid else strides,
            most_hops=grid_diameter(topology, grid),
            lower_vcs=vc_range(0, (vcs + 1) // 2),
            upper_vcs=vc_range((vcs + 1) // 2, vcs),
            axes=grid.shape,
            second_look=THE_OTHER_OPTION if self.adaptive else ONE_LOOK,
        )
