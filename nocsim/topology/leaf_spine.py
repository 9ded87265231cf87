"""The two-tier folded Clos network."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nocsim.topology.base import Size, require_ports
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.network import Integers
from nocsim.topology.switched import Fabric, Ports, Ratio, all_pairs, require_one_of, switches_above


class LeafSpine(Fabric):
    """Leaf switches with nodes, each linked to every spine switch. Leaves are numbered first."""

    kind: Literal["leaf_spine"] = "leaf_spine"
    leaves: Ports
    """Switches with nodes."""
    nodes_per_leaf: Ports
    """Nodes are numbered leaf by leaf."""
    spines: Ports | None = None
    """Default: as many as `oversubscription` asks for."""
    oversubscription: Ratio | None = None
    """Instead of `spines`: a leaf's nodes over its links up. Default: 1."""
    parallel_links: Ports = 1
    """Links between each leaf and each spine."""

    @property
    def spine_count(self) -> int:
        return self.spines or switches_above(
            self.nodes_per_leaf,
            self.parallel_links,
            self.oversubscription,
            "oversubscription",
            "spines",
        )

    @model_validator(mode="after")
    def _ports_fit(self) -> Self:
        require_one_of(self, "spines", "oversubscription")
        up_links = self.spine_count * self.parallel_links
        require_ports(self.nodes_per_leaf + up_links, "nodes_per_leaf, spines or parallel_links")
        require_ports(self.leaves * self.parallel_links, "leaves or parallel_links")
        return self

    def rows(self) -> dict[str, int]:
        return {"leaf": self.leaves, "spine": self.spine_count}

    def size(self) -> Size:
        nodes = self.leaves * self.nodes_per_leaf
        links = self.leaves * self.spine_count * self.parallel_links
        return Size(self.leaves + self.spine_count, nodes + 2 * links, nodes)

    def draw(self) -> Blueprint:
        leaves, spines = np.split(np.arange(self.size().routers), [self.leaves])
        edges = all_pairs(leaves, spines, self.parallel_links)
        return self._cabled(edges, (self.nodes_per_leaf, self.leaves))

    def node_groups(self) -> Integers:
        """[leaves, nodes of each]."""
        return np.arange(self.size().nodes).reshape(self.leaves, -1)
