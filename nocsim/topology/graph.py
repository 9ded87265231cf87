"""Any graph, given by its edges."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, field_serializer, model_validator

from nocsim.base.model import Index, Model
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint, LinkSettings


class Edge(Model):
    """A link between two routers. Where it is of the graph's own class, `[a, b]` will do."""

    routers: tuple[Index, Index]
    """The routers at its ends."""
    link: Link | None = None
    """Its class. Default: the graph's `link`."""
    reverse_link: Link | None = None
    """Its class from the second router to the first, where that differs."""

    @model_validator(mode="after")
    def _joins_two_routers(self) -> Self:
        if self.routers[0] == self.routers[1]:
            raise ValueError(f"it joins router {self.routers[0]} to itself; remove it")
        return self


def _pair_as_edge(value: Any) -> Any:
    if not isinstance(value, list | tuple | np.ndarray):
        return value
    if len(value) != 2:
        raise ValueError("it should be [a, b], or { routers = [a, b], link = { ... } }")
    return {"routers": value}


class Graph(Flat):
    """Routers numbered from 0 and joined by any edges. An edge given twice is two links."""

    kind: Literal["graph"] = "graph"
    edges: tuple[Annotated[Edge, BeforeValidator(_pair_as_edge)], ...]
    """The links between routers, each written once for both ways."""
    nodes: Annotated[tuple[Index, ...], Field(min_length=1)] | None = None
    """The router of each node. Default: node i on router i."""
    node_links: dict[Index, Link] = Field(default_factory=dict)
    """By node, the links that are not of the class `node_link`."""
    border: Annotated[tuple[Index, ...], Field(min_length=1)] | None = None
    """In a package, the routers that link to other dies. Default: all."""

    @field_serializer("edges")
    def _plain_edges_as_pairs(self, edges: tuple[Edge, ...]) -> list[Any]:
        return [e.to_dict() if e.link or e.reverse_link else list(e.routers) for e in edges]

    @model_validator(mode="after")
    def _numbers_exist(self) -> Self:
        routers, _, nodes = self.size()
        if (last := max(self.border or [0])) >= routers:
            raise ValueError(f"border names router {last}, but the routers are 0 to {routers - 1}")
        if (last := max(self.node_links, default=0)) >= nodes:
            raise ValueError(f"node_links names node {last}, but the nodes are 0 to {nodes - 1}")
        return self

    def size(self) -> Size:
        routers = 1 + max([*(max(edge.routers) for edge in self.edges), *(self.nodes or [0])])
        nodes = len(self.nodes) if self.nodes else routers
        return Size(routers, nodes + 2 * len(self.edges), nodes)

    def draw(self) -> Blueprint:
        size = self.size()
        classes: dict[Link, int] = {}

        def index(link: Link) -> int:
            return classes.setdefault(link, len(classes))

        edge_links = [
            (index(edge.link or self.link), index(edge.reverse_link or edge.link or self.link))
            for edge in self.edges
        ]
        node_links = np.full(size.nodes, index(self.node_link), np.int32)
        for node, link in self.node_links.items():
            node_links[node] = index(link)
        routers = np.arange(size.routers)
        angle, radius = 2 * np.pi * routers / size.routers, size.routers / (2 * np.pi)
        return Blueprint.of(
            np.array([edge.routers for edge in self.edges], np.int32).reshape(-1, 2),
            np.column_stack([1 + np.cos(angle), 1 + np.sin(angle)]) * radius,
            self.link,
            self.node_link,
            edge_links=np.array(edge_links, np.int32).reshape(-1, 2),
            node_routers=np.array(self.nodes or range(size.nodes), np.int32),
            node_links=node_links,
            links=tuple(map(LinkSettings, classes)),
            border=np.isin(routers, self.border or routers),
        )
