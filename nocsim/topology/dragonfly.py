"""The dragonfly."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import Integer
from nocsim.config.link import Link
from nocsim.topology.base import Flat, Size, require_ports
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.network import Integers


class Dragonfly(Flat):
    """Groups of fully linked routers, with a global link between every two groups.

    Where the groups are few enough, every two have several. Global ports that would not go round
    once more stay unused. Routers and nodes are numbered group by group.
    """

    kind: Literal["dragonfly"] = "dragonfly"
    routers_per_group: Integer = Field(ge=1, le=MAX_PORTS)
    """Known as a."""
    nodes_per_router: Integer = Field(ge=1, le=MAX_PORTS)
    """Known as p."""
    global_links: Integer = Field(ge=1, le=MAX_PORTS)
    """Ports of each router for links to other groups, known as h."""
    groups: Integer | None = Field(default=None, ge=2)
    """Default: the most, a·h + 1."""
    global_link: Link | None = None
    """The links between groups. Default: `link`."""

    @property
    def global_ports(self) -> int:
        """The global ports of a group."""
        return self.routers_per_group * self.global_links

    @property
    def group_count(self) -> int:
        return self.groups or self.global_ports + 1

    @property
    def links_between_groups(self) -> int:
        return self.global_ports // (self.group_count - 1)

    @model_validator(mode="after")
    def _links_suffice(self) -> Self:
        if not self.links_between_groups:
            raise ValueError(
                f"groups = {self.groups}, but {self.global_ports} global links from each join "
                f"at most {self.global_ports + 1}; lower it, or raise global_links"
            )
        ports = self.routers_per_group - 1 + self.nodes_per_router + self.global_links
        require_ports(ports, "routers_per_group, nodes_per_router or global_links")
        return self

    def size(self) -> Size:
        groups = self.group_count
        routers = groups * self.routers_per_group
        local = routers * (self.routers_per_group - 1)
        nodes = routers * self.nodes_per_router
        return Size(
            routers, nodes + local + groups * (groups - 1) * self.links_between_groups, nodes
        )

    def draw(self) -> Blueprint:
        size, group_size = self.size(), self.routers_per_group
        firsts = np.arange(0, size.routers, group_size)[:, None, None]
        local = (firsts + np.column_stack(np.triu_indices(group_size, 1))).reshape(-1, 2)
        # The routers lie on a circle, with a gap after each group.
        routers, places = np.arange(size.routers), size.routers + self.group_count
        angle = 2 * np.pi * (routers + routers // group_size) / places
        groups = Blueprint.of(
            local,
            np.column_stack([1 + np.cos(angle), 1 + np.sin(angle)]) * places / (2 * np.pi),
            self.link,
            self.node_link,
            node_routers=np.arange(size.nodes, dtype=np.int32) // self.nodes_per_router,
            node_shape=(size.nodes // self.group_count, self.group_count),
        ).made_of("copper", "copper", switch=True)
        return groups.with_edges([self._global_edges()], self.global_link or self.link, "optical")

    def _global_edges(self) -> Integers:
        """A group's global ports, router by router, go to the other groups in turn."""
        lower, upper = np.triu_indices(self.group_count, 1)
        turns = np.arange(self.links_between_groups)[:, None] * (self.group_count - 1)
        ends = (
            (group * self.routers_per_group + (turns + port) // self.global_links).ravel()
            for group, port in ((lower, upper - 1), (upper, lower))
        )
        return np.column_stack(tuple(ends))

    def router_name(self, router: int) -> str:
        group, place = divmod(router, self.routers_per_group)
        return f"G{group}.{place}"
