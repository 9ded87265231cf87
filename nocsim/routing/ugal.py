"""Universal globally adaptive load-balanced routing, from what the source's router can see."""

from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from nocsim.base.model import Integer
from nocsim.routing.base import Routes, is_whole
from nocsim.routing.two_legs import Detour
from nocsim.topology import Dragonfly, FlattenedButterfly, Topology
from nocsim.topology.network import Network
from nocsim_kernels.state.routing import ANYWHERE, THE_DETOUR, UNALIGNED

BIAS_FLITS, DRAGONFLY_BIAS_FLITS = 2, 30


class Ugal(Detour):
    """At its first router a packet takes Valiant's route if that looks quicker than the direct one.

    A route costs its hops times the credits in use at its first port.
    """

    kind: Literal["ugal"] = "ugal"
    title: ClassVar[str] = "UGAL"
    bias_flits: Integer | None = Field(default=None, ge=0, le=2**31)
    """Added to the detour's cost. Default: 2; on a dragonfly, a sixteenth of what the VCs of a
    port hold, from 2 to 30."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        usual = _dragonfly_bias(network, vcs) if isinstance(topology, Dragonfly) else BIAS_FLITS
        flattened = isinstance(topology, FlattenedButterfly) and is_whole(topology, network)
        return replace(
            self.legs(topology, network, vcs),
            waypoints=UNALIGNED if flattened else ANYWHERE,
            second_look=THE_DETOUR,
            bias_flits=usual if self.bias_flits is None else self.bias_flits,
        )


def _dragonfly_bias(network: Network, vcs: int) -> int:
    """UGAL's default bias on a dragonfly. One near what a port holds would bar every detour."""
    usual = min(each.settings.buffer_flits for each in network.router_classes)
    links = np.unique(network.link[network.channels()[0]])
    depth = min((network.links[each].buffer_flits or usual for each in links), default=usual)
    return min(max(vcs * depth // 16, BIAS_FLITS), DRAGONFLY_BIAS_FLITS)
