"""Uniform random traffic."""

from typing import Literal

import numpy as np

from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic


class Uniform(RandomTraffic):
    """Every packet goes to a node drawn at random, its own source included."""

    kind: Literal["uniform"] = "uniform"

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        nodes = network.live_nodes
        return Pattern(nodes, nodes)
