"""Minimal adaptive routing over a dimension-order escape."""

from dataclasses import replace
from typing import Literal

from nocsim.routing.base import Routes, Routing, require_vcs, vc_range
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.layout import BY_COORDINATES


class MinimalAdaptive(Routing):
    """Take the minimal port with the most room, or else escape in dimension order for good.

    The escape is VC 0 on a mesh, and VCs 0 and 1 on a torus.
    """

    kind: Literal["minimal_adaptive"] = "minimal_adaptive"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        escape_vcs = 2 if self.require_grid(topology, network).wraps else 1
        require_vcs(vcs, escape_vcs + 1, f"minimal adaptive routing on a {topology.kind}")
        escape = DimensionOrder().routes(topology, network, escape_vcs)
        return replace(escape, adaptation=BY_COORDINATES, adaptive_vcs=vc_range(escape_vcs, vcs))
