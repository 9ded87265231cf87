"""Dimension order, forwards or backwards at random."""

from typing import Literal

from nocsim.routing.base import Routes, Routing, grid_diameter, require_vcs, vc_range
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.layout import XY_YX


class XYYX(Routing):
    """On a mesh, each packet tosses a coin for XY on the lower VCs or YX on the upper ones."""

    kind: Literal["xy_yx"] = "xy_yx"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = self.require_grid(topology, network, wraps=False)
        require_vcs(vcs, 2, "XY/YX routing")
        return Routes(
            relation=XY_YX,
            most_hops=grid_diameter(grid),
            lower_vcs=vc_range(0, (vcs + 1) // 2),
            upper_vcs=vc_range((vcs + 1) // 2, vcs),
            axes=grid.shape,
        )
