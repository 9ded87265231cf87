"""A single flow."""

from typing import Literal

import numpy as np

from nocsim.base.model import Index
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic, require_node


class Flow(RandomTraffic):
    """Random traffic from one node to one node."""

    kind: Literal["flow"] = "flow"
    source: Index
    """The node that sends."""
    destination: Index
    """The node that receives."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        require_node(network, "source", self.source)
        require_node(network, "destination", self.destination)
        return Pattern(np.array([self.source]), np.array([self.destination]), paired=True)
