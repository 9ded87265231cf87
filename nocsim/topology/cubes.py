"""Cubes of accelerators, joined into a torus by optical circuits."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from nocsim.base.model import Integer
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint, LinkSettings, cells
from nocsim.topology.mesh import Length, coordinates_name, lattice, lattice_size
from nocsim.topology.network import Grid, Integers

Side = Annotated[Integer, Field(ge=2)]


class Cubes(Flat):
    """Copper meshes whose faces are joined into one 3D torus by optical circuits, as in a TPU pod.

    Routers and nodes are numbered over the whole torus, x fastest.
    """

    kind: Literal["cubes"] = "cubes"
    grid: tuple[Length, Length, Length]
    """Cubes along x, y and z."""
    cube: tuple[Side, Side, Side] = (4, 4, 4)
    """Routers along x, y and z in one cube."""
    optical_link: Link | None = None
    """The links that leave a cube's faces, even for its own opposite face. Default: `link`."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side * count for side, count in zip(self.cube, self.grid, strict=True))

    def size(self) -> Size:
        return lattice_size(self.shape)

    def draw(self) -> Blueprint:
        torus = lattice(Grid(self.shape, wraps=True), self.link, self.node_link)
        torus = torus.made_of("copper", "on_die", switch=False)
        lower, upper = torus.cell[torus.edges.T]
        leaves_cube = ((lower != upper) & (upper % self.cube == 0)).any(axis=1)
        torus.edge_links[leaves_cube] = len(torus.links)
        optical = LinkSettings(self.optical_link or self.link, medium="circuit")
        return replace(torus, links=(*torus.links, optical))

    def node_groups(self) -> Integers:
        """[cubes, nodes of each], both x fastest."""
        cube = np.ravel_multi_index(tuple((cells(self.shape) // self.cube).T), self.grid, order="F")
        return np.argsort(cube, kind="stable").reshape(np.max(cube) + 1, -1)

    def router_name(self, router: int) -> str:
        return coordinates_name(router, self.shape)
