"""Traffic in which each source draws from destinations of its own."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory
from nocsim.base.model import Integer
from nocsim.topology.network import Integers, Network
from nocsim.workload.base import Pattern, RandomTraffic

BYTES_PER_PAIR = 100


class Mixture(RandomTraffic):
    """Traffic with a few destinations for each source. A dead one's share goes to the rest."""

    @abstractmethod
    def odds(self, network: Network) -> Sequence[float]:
        """The weight of each of a source's choices."""

    @abstractmethod
    def choices(self, nodes: Integers, network: Network) -> Integers:
        """[nodes, choices], from a column of nodes."""

    def pattern(self, network: Network, random: np.random.Generator) -> Pattern:
        nodes, odds = network.live_nodes, self.odds(network)
        require_memory(BYTES_PER_PAIR * len(nodes) * len(odds), f"kind = {self.kind!r}")
        choices = self.choices(nodes[:, None], network)
        alive = network.alive[network.node_router[choices]]
        if not alive.any():
            raise InputError(f"kind = {self.kind!r} pairs no two live nodes; try another")
        numbers = nodes[:, None].astype(np.int64) * network.nodes + choices
        pairs, which = np.unique(numbers[alive], return_inverse=True)
        weights = np.bincount(which, np.broadcast_to(odds, choices.shape)[alive])
        sources, destinations = (each.astype(np.int32) for each in np.divmod(pairs, network.nodes))
        rates = weights / np.bincount(sources, weights)[sources]
        return Pattern(sources, destinations, paired=True, rates=rates)


class OtherNodes(Mixture):
    """Every packet goes to a node drawn at random, but never to its own source."""

    kind: Literal["other_nodes"] = "other_nodes"

    def odds(self, network: Network) -> Sequence[float]:
        return (1,) * (network.nodes - 1)

    def choices(self, nodes: Integers, network: Network) -> Integers:
        return np.asarray((nodes + np.arange(1, network.nodes)) % network.nodes)


class Diagonal(Mixture):
    """A third of node i's packets go to node i + 1, and the rest to itself."""

    kind: Literal["diagonal"] = "diagonal"

    def odds(self, network: Network) -> Sequence[float]:
        return 2, 1

    def choices(self, nodes: Integers, network: Network) -> Integers:
        return np.asarray((nodes + np.arange(2)) % network.nodes)


class Asymmetric(Mixture):
    """A node sends to its own place in either half of the nodes, at random."""

    kind: Literal["asymmetric"] = "asymmetric"

    def odds(self, network: Network) -> Sequence[float]:
        return 1, 1

    def choices(self, nodes: Integers, network: Network) -> Integers:
        if not (half := network.nodes // 2):
            raise InputError("kind = 'asymmetric' needs two nodes, but there is one; try uniform")
        return np.asarray(nodes % half + np.array([0, half]))


class ByRows(Mixture):
    row_nodes: Integer | None = Field(default=None, ge=1)
    """Nodes in a row. Default: those along x, or in a dragonfly's group."""

    def width(self, network: Network) -> int:
        if self.row_nodes and self.row_nodes > network.nodes:
            raise InputError(f"row_nodes = {self.row_nodes}, but there are {network.nodes} nodes")
        return self.row_nodes or network.node_shape[0]

    def odds(self, network: Network) -> Sequence[float]:
        return (1,) * self.width(network)


class Taper(ByRows):
    """Half the packets go to the 3×3 nodes round the source, and half to any node.

    Beyond the end of a row lies the start of the next, and beyond the last row the first.
    """

    kind: Literal["taper"] = "taper"

    def odds(self, network: Network) -> Sequence[float]:
        return (1 / 9,) * 9 + (1 / network.nodes,) * network.nodes

    def choices(self, nodes: Integers, network: Network) -> Integers:
        near = [row * self.width(network) + step for row in (-1, 0, 1) for step in (-1, 0, 1)]
        return np.asarray((nodes + np.append(near, np.arange(network.nodes))) % network.nodes)


class NextGroup(ByRows):
    """Send to a random node of the next row or group: the worst case of a dragonfly."""

    kind: Literal["next_group"] = "next_group"

    def choices(self, nodes: Integers, network: Network) -> Integers:
        width = self.width(network)
        return np.asarray(((nodes // width + 1) * width + np.arange(width)) % network.nodes)


class RowToColumn(ByRows):
    """Row i sends to the nodes of column i at random: the worst case of a tiled switch."""

    kind: Literal["row_to_column"] = "row_to_column"

    def choices(self, nodes: Integers, network: Network) -> Integers:
        if (width := self.width(network)) ** 2 > network.nodes:
            raise InputError(
                f"row_nodes = {width} needs as many rows, but there are {network.nodes} nodes; "
                "lower it"
            )
        return np.asarray((nodes // width + np.arange(width) * width) % network.nodes)
