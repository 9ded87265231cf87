"""Meshes and tori of any shape and dimension."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nocsim.model import Integer
from nocsim.topology.base import Size, Topology
from nocsim.topology.network import UNWIRED, Grid, Network

Shape = Annotated[tuple[Annotated[Integer, Field(ge=1)], ...], Field(min_length=1, max_length=22)]


def floor_plan(grid: Grid) -> NDArray[np.float32]:
    """Draw x and y as they are, and lay further dimensions out as planes side by side."""
    position = np.zeros((math.prod(grid.shape), 2), np.float32)
    pitch = [1, 1]
    for dimension, coordinate in enumerate(grid.coordinates(np.arange(len(position)))):
        axis = dimension % 2
        position[:, axis] += coordinate * pitch[axis]
        pitch[axis] = pitch[axis] * grid.shape[dimension] + 1
    return position


class Lattice(Topology):
    """Routers on a grid, one node each, linked to their neighbours in every dimension."""

    wraps: ClassVar[bool]

    shape: Shape
    """Routers along x, y and so on. Nodes are numbered with x fastest."""

    def size(self) -> Size:
        routers = math.prod(self.shape)
        return Size(routers, routers * (2 * len(self.shape) + 1), routers)

    def build(self) -> Network:
        grid, radix = Grid(self.shape, self.wraps), 2 * len(self.shape) + 1
        routers = np.arange(self.size().routers, dtype=np.int32)
        peer = np.full((len(routers), radix), UNWIRED, np.int32)
        for dimension, coordinate in enumerate(grid.coordinates(routers)):
            length, stride = self.shape[dimension], math.prod(self.shape[:dimension])
            linked = (coordinate + 1 < length) | (self.wraps and length > 1)
            lower = routers[linked]
            upper = (routers + ((coordinate + 1) % length - coordinate) * stride)[linked]
            peer[lower, 2 * dimension] = upper * radix + 2 * dimension + 1
            peer[upper, 2 * dimension + 1] = lower * radix + 2 * dimension
        link = np.zeros(peer.shape, np.int32)
        link[:, -1] = 1
        return Network(
            first_port=np.arange(len(routers) + 1) * radix,
            peer=peer.ravel(),
            link=link.ravel(),
            links=(self.link, self.node_link),
            node_port=routers * radix + radix - 1,
            node_shape=self.shape,
            position=floor_plan(grid),
            grid=grid,
        )

    def router_name(self, router: int) -> str:
        return f"({','.join(map(str, Grid(self.shape, self.wraps).coordinates(router)))})"


class Mesh(Lattice):
    """A grid of routers of any shape and dimension, with one node each."""

    kind: Literal["mesh"] = "mesh"
    wraps: ClassVar[bool] = False


class Torus(Lattice):
    """A mesh whose rows close into rings. In one dimension it is a ring."""

    kind: Literal["torus"] = "torus"
    wraps: ClassVar[bool] = True
