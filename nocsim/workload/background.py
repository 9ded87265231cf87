"""Uniform traffic that spares some nodes."""

from typing import Literal

import numpy as np
from pydantic import Field

from nocsim.base.errors import InputError
from nocsim.base.model import Index
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern, RandomTraffic, require_node


class Background(RandomTraffic):
    """Every packet goes to a random node that is not excluded, such as a class's hotspots."""

    kind: Literal["background"] = "background"
    excluded: tuple[Index, ...] = Field(min_length=1)
    """The nodes that receive nothing. They still send."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        for place, node in enumerate(self.excluded):
            require_node(network, f"excluded[{place}]", node)
        others = np.setdiff1d(network.live_nodes, self.excluded).astype(np.int32)
        if not len(others):
            raise InputError("excluded names every node; leave one to receive")
        return Pattern(network.live_nodes, others)
