"""The k-ary n-tree."""

from typing import Literal

import numpy as np
from pydantic import Field

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import Integer
from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint


class FatTree(Flat):
    """A k-ary n-tree: `arity ** levels` nodes under levels of equally many routers.

    Routers are numbered level by level from the leaves up, so down ports come before up ports.
    In a package, the top level links to other dies.
    """

    symmetric = True

    kind: Literal["fat_tree"] = "fat_tree"
    arity: Integer = Field(ge=2, le=MAX_PORTS)
    """Down ports of each router, and up ports of each router below the top."""
    levels: Integer = Field(ge=1, le=22)
    """Levels of routers. One level is a single crossbar."""

    @property
    def routers_per_level(self) -> int:
        return int(self.arity ** (self.levels - 1))

    def size(self) -> Size:
        nodes = self.routers_per_level * self.arity
        return Size(self.levels * self.routers_per_level, nodes * (2 * self.levels - 1), nodes)

    def draw(self) -> Blueprint:
        size, width = self.size(), self.routers_per_level
        child, up_port = np.divmod(np.arange((size.routers - width) * self.arity), self.arity)
        level, place = np.divmod(child, width)
        # Routers above the same nodes form a group, and `arity` groups share the group above.
        group = self.arity**level
        first_parent = (level + 1) * width + place - place % (group * self.arity)
        edges = np.column_stack([child, first_parent + up_port * group + place % group])
        level, place = np.divmod(np.arange(size.routers), width)
        return Blueprint.of(
            edges,
            np.column_stack([place, level * max(1, width / self.levels)]),
            self.link,
            self.node_link,
            node_routers=np.arange(size.nodes, dtype=np.int32) // self.arity,
            node_shape=(self.arity,) * self.levels,
            border=level == self.levels - 1,
        ).made_of("copper", "copper", switch=True)

    def router_name(self, router: int) -> str:
        level, place = divmod(router, self.routers_per_level)
        return f"L{level}.{place}"
