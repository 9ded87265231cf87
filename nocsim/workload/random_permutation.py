"""A permutation drawn at random."""

from typing import Literal

import numpy as np

from nocsim.model import Index
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic


class RandomPermutation(RandomTraffic):
    """Every node sends to one partner, drawn once for the run."""

    kind: Literal["random_permutation"] = "random_permutation"
    seed: Index | None = None
    """Keeps one permutation across runs. Default: it follows the scenario's seed."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        if self.seed is not None:
            random = np.random.default_rng(self.seed)
        nodes = network.live_nodes
        return Pattern(nodes, random.permutation(nodes), paired=True)
