"""Valiant's scheme, which turns any traffic into two rounds of uniform traffic."""

from dataclasses import replace
from typing import ClassVar, Literal

from nocsim.routing.base import Routes
from nocsim.routing.two_legs import Detour
from nocsim.topology import Topology
from nocsim.topology.network import Network


class Valiant(Detour):
    """Go to a random node's router on the lower VCs, and on from there on the upper.

    Each leg is in dimension order on a whole grid, hierarchical on a whole dragonfly, and
    up*/down* elsewhere.
    """

    kind: Literal["valiant"] = "valiant"
    title: ClassVar[str] = "Valiant routing"
    shortcut: bool = False
    """A packet that meets its destination's router on the first leg leaves there."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        return replace(self.legs(topology, network, vcs), shortcut=self.shortcut)
