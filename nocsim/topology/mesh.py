"""Meshes and tori of any shape and dimension."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nocsim.base.model import Integer
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint, cells
from nocsim.topology.network import Grid, Integers

Length = Annotated[Integer, Field(ge=1)]
Shape = Annotated[tuple[Length, ...], Field(min_length=1, max_length=22)]


def floor_plan(shape: Sequence[int], pitch: Sequence[float] = (1, 1)) -> NDArray[Any]:
    """Draw x and y as they are, and lay further dimensions out as planes side by side."""
    position, step = np.zeros((math.prod(shape), 2), np.float32), list(pitch)
    for dimension, coordinate in enumerate(cells(shape).T):
        axis = dimension % 2
        position[:, axis] += coordinate * step[axis]
        step[axis] = step[axis] * shape[dimension] + 1
    return position


def neighbours(shape: Sequence[int], dimension: int, wraps: bool = False) -> Integers:
    """[pairs, 2]: each cell of a box, with the one above it in a dimension."""
    length, stride = shape[dimension], math.prod(shape[:dimension])
    lower = np.arange(math.prod(shape), dtype=np.int32)
    last = lower // stride % length == length - 1
    pairs = np.column_stack([lower, lower + stride - last * np.int32(length * stride)])
    return pairs if wraps and length > 1 else pairs[~last]


def lattice(grid: Grid, link: Link, node_link: Link) -> Blueprint:
    edges = np.concatenate([neighbours(grid.shape, d, grid.wraps) for d in range(len(grid.shape))])
    position = floor_plan(grid.shape)
    return Blueprint.of(edges, position, link, node_link, cell=cells(grid.shape), grid=grid)


def lattice_size(shape: Sequence[int]) -> Size:
    routers = math.prod(shape)
    return Size(routers, routers * (2 * len(shape) + 1), routers)


def coordinates_name(number: int, shape: Sequence[int]) -> str:
    return f"({','.join(map(str, np.unravel_index(number, shape, order='F')))})"


class Lattice(Flat):
    """Routers on a grid, one node each, linked to their neighbours in every dimension."""

    shape: Shape
    """Routers along x, y and so on. Nodes are numbered with x fastest."""

    def size(self) -> Size:
        return lattice_size(self.shape)

    def router_name(self, router: int) -> str:
        return coordinates_name(router, self.shape)


class Mesh(Lattice):
    """A grid of routers of any shape and dimension, with one node each."""

    kind: Literal["mesh"] = "mesh"

    def draw(self) -> Blueprint:
        return lattice(Grid(self.shape), self.link, self.node_link)


class Torus(Lattice):
    """A mesh whose rows close into rings. In one dimension it is a ring."""

    kind: Literal["torus"] = "torus"
    one_way: Literal["up", "down"] | None = None
    """Carry flits only towards higher coordinates, or only towards lower ones."""

    def draw(self) -> Blueprint:
        return lattice(Grid(self.shape, True, self.one_way), self.link, self.node_link)
