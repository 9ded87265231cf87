"""A user's own routing function."""

from typing import Literal

import numpy as np
from pydantic import Field

from nocsim.base.limits import MAX_VCS
from nocsim.base.model import Integer
from nocsim.hooks.loading import load
from nocsim.hooks.reference import Hook
from nocsim.routing.base import (
    FunctionRoutes,
    Routes,
    Routing,
    grid_diameter,
    require_vcs,
    vc_range,
    whole_grid,
)
from nocsim.routing.paths import hops_from, longest
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.function import ROUTING
from nocsim_kernels.routing.relations.table import from_table


class RoutingFunction(Hook, Routing):
    """Your own `function(packet, router, offer)`, which is asked once at each router on the way.

    A head takes the first of its offers that has room. `check` tells whether it can deadlock.
    """

    kind: Literal["function"] = "function"
    escape_vcs: Integer = Field(default=0, ge=0, le=MAX_VCS)
    """The number of lowest VCs that are an escape, which every call has to offer. Only they must be
    free of cycles. A head takes another VC only if that is empty or has room for all its packet."""
    state_words: Integer = Field(default=4, ge=0, le=2**24)
    """The length of `router.state`."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        self.require_choice_of_routes(topology, network)
        require_vcs(vcs, self.escape_vcs + 1, f"routing.escape_vcs = {self.escape_vcs}")
        if grid := whole_grid(topology, network):
            hops = grid_diameter(topology, grid)
        else:
            hops = 2 * longest(hops_from(network.matrix(), np.flatnonzero(network.alive)[:1]))
        function = FunctionRoutes(
            load("routing", self, ROUTING),
            self.escape_vcs,
            self.state_words,
            hop_limit=network.routers + 16 * (hops + 4),
        )
        return Routes(from_table, hops, vc_range(0, vcs), function=function, safe=False)
