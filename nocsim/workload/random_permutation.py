"""A permutation drawn at random."""

from typing import Literal

import numpy as np

from nocsim.base.model import Index
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic


class RandomPermutation(RandomTraffic):
    """Every node sends to one partner, drawn once for the run. A dead one's own takes its place."""

    kind: Literal["random_permutation"] = "random_permutation"
    seed: Index | None = None
    """Keeps one permutation across runs. Default: it follows the scenario's seed."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        if self.seed is not None:
            random = np.random.default_rng(self.seed)
        nodes, every = network.live_nodes, random.permutation(network.nodes).astype(np.int32)
        partners, dead = every[nodes], ~network.alive[network.node_router]
        while (waiting := dead[partners]).any():
            partners[waiting] = every[partners[waiting]]
        return Pattern(nodes, partners, paired=True)
