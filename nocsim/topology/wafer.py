"""Reticles stitched into one mesh."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_LATENCY_CYCLES
from nocsim.base.model import Index, Integer
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint, LinkSettings
from nocsim.topology.mesh import Length, lattice, lattice_size
from nocsim.topology.network import Flags, Grid, Integers


class Wafer(Flat):
    """A grid of reticles, each a mesh, stitched into one mesh. `faults` gives its defects."""

    kind: Literal["wafer"] = "wafer"
    reticle: tuple[Length, Length]
    """Routers along x and y in one reticle."""
    grid: tuple[Length, Length]
    """Reticles along x and y."""
    stitch_link: Link | None = None
    """The links that cross from one reticle to the next. Default: `link`."""
    spare_rows: Index = 0
    """Further rows at the top. Each column then skips its dead routers, and the mesh is whole.

    Faults name the physical routers, the spares last; results name the logical ones.
    """
    bypass_cycles: Integer = Field(default=0, ge=0, le=MAX_LATENCY_CYCLES)
    """What a link's latency gains for each further row that it spans after that repair."""

    @model_validator(mode="after")
    def _bypass_needs_spares(self) -> Self:
        if self.bypass_cycles and not self.spare_rows:
            raise ValueError("bypass_cycles applies only with spare_rows; add some or remove it")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return self.reticle[0] * self.grid[0], self.reticle[1] * self.grid[1]

    def size(self) -> Size:
        width, height = self.shape
        return lattice_size((width, height + self.spare_rows))._replace(nodes=width * height)

    def draw(self) -> Blueprint:
        return self._mesh(self.shape[1] + self.spare_rows)

    def _mesh(self, rows: int) -> Blueprint:
        mesh = lattice(Grid((self.shape[0], rows)), self.link, self.node_link)
        x, y = np.minimum(mesh.cell // self.reticle, np.subtract(self.grid, 1)).T
        die = (x + self.grid[0] * y).astype(np.int32)
        mesh.edge_links[die[mesh.edges[:, 0]] != die[mesh.edges[:, 1]]] = len(mesh.links)
        stitch = LinkSettings(self.stitch_link or self.link)
        return replace(mesh, die=die, links=(*mesh.links, stitch))

    def repaired(self, blueprint: Blueprint, dead_routers: Flags, dead_edges: Flags) -> Blueprint:
        if not self.spare_rows:
            return super().repaired(blueprint, dead_routers, dead_edges)
        mesh = self._mesh(self.shape[1])
        row = self._physical_rows(blueprint, dead_routers, dead_edges)
        lower, upper = mesh.edges.T
        bypassed = abs((row - mesh.cell[:, 1])[upper] - (row - mesh.cell[:, 1])[lower])
        spans = bypassed.max(initial=0) + 1 if self.bypass_cycles else 1
        links = [self._longer(x.link, rows) for rows in range(spans) for x in mesh.links]
        edge_links = mesh.edge_links + np.minimum(bypassed, spans - 1)[:, None] * len(mesh.links)
        mesh = replace(mesh, edge_links=edge_links, links=tuple(map(LinkSettings, links)))
        return mesh.inheriting(*blueprint.router_classes[0])

    def _physical_rows(self, physical: Blueprint, dead: Flags, dead_edges: Flags) -> Integers:
        """The row of each logical router. A dead link costs the router at its upper end."""
        unusable, edges = dead.copy(), physical.edges[dead_edges]
        unusable[edges[~dead[edges].any(axis=1), 1]] = True
        unusable = unusable.reshape(-1, self.shape[0])
        if (needed := unusable.sum(axis=0)).max() > self.spare_rows:
            raise InputError(
                f"topology.spare_rows = {self.spare_rows}, but column {needed.argmax()} has "
                f"{needed.max()} routers that cannot be used; raise it"
            )
        return np.argsort(unusable, axis=0, kind="stable")[: self.shape[1]].ravel()

    def _longer(self, link: Link, rows: int) -> Link:
        if not rows:
            return link
        if link.latency_ns is not None:
            raise InputError("topology.bypass_cycles needs the wafer's latencies in cycles, not ns")
        return link.replace(latency_cycles=link.latency_cycles + rows * self.bypass_cycles)

    def router_name(self, router: int) -> str:
        y, x = divmod(router, self.shape[0])
        across, up = x // self.reticle[0], min(y // self.reticle[1], self.grid[1] - 1)
        return f"reticle({across},{up}):({x - across * self.reticle[0]},{y - up * self.reticle[1]})"
