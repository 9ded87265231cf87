"""Accelerators on a grid, each of whose dimensions is wired in a way of its own."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.model import Integer, Model
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size, require_ports
from nocsim.topology.blueprint import Blueprint, LinkSettings, cells
from nocsim.topology.mesh import coordinates_name, floor_plan
from nocsim.topology.network import Grid, Integers


class Dimension(Model):
    """How the accelerators that differ in one coordinate only are joined."""

    wiring: Literal["ring", "switch", "fully_connected"]
    """Each links to its two neighbours, to a switch of the row's own, or to all the others."""
    length: Integer = Field(ge=2, lt=2**31)
    """The accelerators in a row. A ring of two has one link."""
    link: Link | None = None
    """Its links. Default: the topology's `link`."""

    @property
    def degree(self) -> int:
        """The links of each accelerator."""
        others = self.length - 1
        return {"ring": min(2, others), "switch": 1, "fully_connected": others}[self.wiring]


class MultiDimensional(Flat):
    """A product of rings, switches and fully connected groups, as in ASTRA-sim.

    An accelerator is a small router with one node. They are numbered first, the first dimension
    fastest, and then the switches.
    """

    kind: Literal["multi_dimensional"] = "multi_dimensional"
    dimensions: tuple[Dimension, ...] = Field(min_length=1, max_length=22)
    """The innermost first."""

    @model_validator(mode="after")
    def _ports_fit(self) -> Self:
        switches = [each.length for each in self.dimensions if each.wiring == "switch"]
        require_ports(max([1 + self.degree, *switches]), "the length of a dimension")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return tuple(each.length for each in self.dimensions)

    @property
    def degree(self) -> int:
        """The links of each accelerator."""
        return sum(each.degree for each in self.dimensions)

    def size(self) -> Size:
        nodes = math.prod(self.shape)
        switches = [count for count in self._switch_counts if count]
        return Size(nodes + sum(switches), nodes * (1 + self.degree + len(switches)), nodes)

    def rows(self, axis: int) -> Integers:
        """[rows, length]: the accelerators that differ in this dimension only."""
        grid = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape, order="F")
        return np.moveaxis(grid, axis, -1).reshape(-1, self.shape[axis])

    def switches(self, axis: int) -> Integers:
        """The router that is the switch of each of those rows, if they have one."""
        first = math.prod(self.shape) + sum(self._switch_counts[:axis])
        return np.arange(first, first + self._switch_counts[axis], dtype=np.int32)

    @property
    def _switch_counts(self) -> list[int]:
        nodes = math.prod(self.shape)
        return [nodes // each.length * (each.wiring == "switch") for each in self.dimensions]

    def draw(self) -> Blueprint:
        nodes = np.arange(math.prod(self.shape), dtype=np.int32)
        edges, position = list[Integers](), floor_plan(self.shape)
        for axis, each in enumerate(self.dimensions):
            rows = self.rows(axis)
            edges.append(np.stack(_ends(each, rows, self.switches(axis)), axis=-1).reshape(-1, 2))
            if each.wiring == "switch":
                position = np.concatenate([position, position[rows].mean(axis=1) + 0.35])
        classes = np.repeat(1 + np.arange(len(edges), dtype=np.int32), [len(x) for x in edges])
        links = [self.node_link, *(each.link or self.link for each in self.dimensions)]
        is_torus = all(each.wiring == "ring" and each.length > 2 for each in self.dimensions)
        return Blueprint.of(
            np.concatenate(edges),
            position,
            self.link,
            self.node_link,
            edge_links=np.column_stack([classes, classes]),
            links=tuple(map(LinkSettings, links)),
            node_links=np.zeros_like(nodes),
            node_routers=nodes,
            node_shape=self.shape,
            **({"cell": cells(self.shape), "grid": Grid(self.shape, True)} if is_torus else {}),
        ).made_of("copper", "on_die", switch=np.arange(len(position)) >= len(nodes))

    def idle_settings(self) -> tuple[str, ...]:
        idle = self.changed(["link"]) and all(each.link for each in self.dimensions)
        return ("link has no effect, as every dimension has its own",) * bool(idle)

    def router_name(self, router: int) -> str:
        switch = router - math.prod(self.shape)
        return coordinates_name(router, self.shape) if switch < 0 else f"switch {switch}"


def _ends(dimension: Dimension, rows: Integers, switches: Integers) -> tuple[Integers, ...]:
    """The routers at either end of the links of these rows of accelerators."""
    if dimension.wiring == "switch":
        return np.broadcast_arrays(rows, switches[:, None])
    if dimension.wiring == "ring" and dimension.length > 2:
        return rows, np.roll(rows, -1, axis=1)
    return tuple(rows[:, places] for places in np.triu_indices(dimension.length, 1))
