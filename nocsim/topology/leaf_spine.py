"""The two-tier folded Clos network."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nocsim.topology.base import Size, require_ports
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.switched import Fabric, Ports, Ratio, all_pairs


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
        down, parallel = self.nodes_per_leaf, self.parallel_links
        return self._switches_above("spines", "oversubscription", down, parallel)

    @model_validator(mode="after")
    def _ports_fit(self) -> Self:
        up_links = self.spine_count * self.parallel_links
        require_ports(self.nodes_per_leaf + up_links, "nodes_per_leaf, spines or parallel_links")
        require_ports(self.leaves * self.parallel_links, "leaves or parallel_links")
        return self

    def rows(self) -> dict[str, int]:
        return {"leaf": self.leaves, "spine": self.spine_count}

    def size(self) -> Size:
        return self._size(self.leaves * self.spine_count * self.parallel_links)

    def draw(self) -> Blueprint:
        leaves, spines = np.split(np.arange(self.size().routers), [self.leaves])
        return self._cabled(all_pairs(leaves, spines, self.parallel_links))

    @property
    def node_shape(self) -> tuple[int, ...]:
        return self.nodes_per_leaf, self.leaves
