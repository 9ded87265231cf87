"""Randomised, oblivious, multi-phase, minimal routing."""

from dataclasses import replace
from typing import ClassVar, Literal

from nocsim.routing.base import Routes
from nocsim.routing.two_legs import TwoLegs
from nocsim.topology import Topology
from nocsim.topology.network import Network
from nocsim_kernels.state.routing import IN_THE_BOX


class Romm(TwoLegs):
    """Go by way of a random router in the box that the source and the destination span."""

    kind: Literal["romm"] = "romm"
    title: ClassVar[str] = "ROMM"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        self.require_any_grid(topology, network)
        return replace(self.legs(topology, network, vcs), waypoints=IN_THE_BOX)
