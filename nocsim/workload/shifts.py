"""Permutations that move every coordinate round its ring."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np

from nocsim.base.errors import InputError
from nocsim.topology.mesh import Shape
from nocsim.topology.network import Integers, Network
from nocsim.workload.base import Permutation


class Shift(Permutation):
    shape: Shape | None = None
    """How to read node numbers as coordinates. Default: the topology's shape, or one ring."""

    @abstractmethod
    def distance(self, length: int) -> int:
        """How far to move along a dimension of this length."""

    def partners(self, nodes: Integers, network: Network) -> Integers:
        shape = self.shape or network.node_shape
        if math.prod(shape) != network.nodes:
            raise InputError(
                f"shape = {list(shape)} holds {math.prod(shape)} nodes, "
                f"but there are {network.nodes}"
            )
        coordinates = np.unravel_index(nodes, shape, order="F")
        moved = [x + self.distance(length) for x, length in zip(coordinates, shape, strict=True)]
        return np.asarray(np.ravel_multi_index(moved, shape, mode="wrap", order="F"))


class Tornado(Shift):
    """Send just short of half way round every dimension: ⌈k/2⌉ − 1 of k places."""

    kind: Literal["tornado"] = "tornado"

    def distance(self, length: int) -> int:
        return (length + 1) // 2 - 1


class Neighbor(Shift):
    """Send one place up every dimension; the last place sends to the first."""

    kind: Literal["neighbor"] = "neighbor"

    def distance(self, length: int) -> int:
        return 1
