"""A ring with links that skip routers."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.model import Integer, mistake
from nocsim.topology.base import Flat, Size, require_ports
from nocsim.topology.blueprint import Blueprint, Cable
from nocsim.topology.switched import Ports


class KHopRing(Flat):
    """A ring in which each router links to all within K places, so that it closes round faults."""

    symmetric = True

    kind: Literal["k_hop_ring"] = "k_hop_ring"
    routers: Integer = Field(ge=3)
    """Places on the ring."""
    reach: Ports = 2
    """K. It takes K dead routers in a row to cut the ring."""
    nodes_per_router: Ports = 1
    """The accelerators of one server. Nodes are numbered router by router."""
    medium: Cable = "optical"
    """What the links between routers are priced as."""

    @model_validator(mode="after")
    def _neighbours_differ(self) -> Self:
        if 2 * self.reach >= self.routers:
            most = f"a ring of {self.routers} allows at most {(self.routers - 1) // 2}"
            raise mistake("reach", f"= {self.reach}, but {most}; lower it, or raise routers")
        require_ports(2 * self.reach + self.nodes_per_router, "reach or nodes_per_router")
        return self

    def size(self) -> Size:
        nodes = self.routers * self.nodes_per_router
        return Size(self.routers, nodes + 2 * self.reach * self.routers, nodes)

    def draw(self) -> Blueprint:
        start, skipped = np.divmod(np.arange(self.routers * self.reach), self.reach)
        place = np.arange(self.routers)
        angle = 2 * np.pi * place / self.routers
        # On one circle the longer links would hide the shorter, so every other router lies inside.
        radius = self.routers / (2 * np.pi) + 1.2 * (1 - place % 2) * (self.reach > 1)
        position = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None]
        return Blueprint.of(
            np.column_stack([start, (start + skipped + 1) % self.routers]),
            position - position.min(axis=0),
            self.link,
            self.node_link,
            node_shape=(self.routers,),
            node_routers=place.astype(np.int32).repeat(self.nodes_per_router),
        ).made_of(self.medium, "on_die", switch=False)
