"""Valiant's scheme, which turns any traffic into two rounds of uniform traffic."""

from dataclasses import replace
from typing import Literal

from nocsim.routing.base import Routes, Routing, require_vcs
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.routing.up_down import UpDown
from nocsim.topology import Topology
from nocsim.topology.network import Network


class Valiant(Routing):
    """Go to a random node's router on the lower half of the VCs, and on from there on the upper.

    Each leg is in dimension order on a whole mesh or torus, and up*/down* elsewhere.
    """

    kind: Literal["valiant"] = "valiant"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = network.grid if network.grid and network.grid.whole else None
        needed = 4 if grid and grid.wraps else 2
        require_vcs(vcs, needed, f"Valiant routing on a {topology.kind}")
        leg = (DimensionOrder() if grid else UpDown()).routes(topology, network, vcs // 2)
        warnings = (f"Valiant routing leaves the last of {vcs} VCs unused",) if vcs % 2 else ()
        return replace(leg, second_leg=vcs // 2, most_hops=2 * leg.most_hops, warnings=warnings)
