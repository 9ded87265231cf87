"""The three-tier folded Clos network."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nocsim.config.link import Link
from nocsim.topology.base import Size, require_ports
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.switched import Fabric, Ports, Ratio, all_pairs


class Clos(Fabric):
    """Pods of leaves and spines. The i-th spines of all the pods share a set of core switches.

    Routers are numbered leaves first, then spines, both pod by pod, and then cores.
    """

    kind: Literal["clos"] = "clos"
    pods: Ports
    """Each is a leaf-spine network."""
    leaves_per_pod: Ports
    """Switches with nodes."""
    nodes_per_leaf: Ports
    """Nodes are numbered leaf by leaf."""
    spines_per_pod: Ports | None = None
    """Default: as many as `oversubscription` asks for."""
    oversubscription: Ratio | None = None
    """Instead of `spines_per_pod`: a leaf's nodes over its links up. Default: 1."""
    cores_per_spine: Ports | None = None
    """Default: as many as `core_oversubscription` asks for."""
    core_oversubscription: Ratio | None = None
    """Instead of `cores_per_spine`: a spine's links down over its links up. Default: 1."""
    parallel_links: Ports = 1
    """Links between any two switches that are linked."""
    core_link: Link | None = None
    """The links between spines and cores. Default: `link`."""

    @property
    def spines_above(self) -> int:
        """The spines that each leaf links to."""
        down, parallel = self.nodes_per_leaf, self.parallel_links
        return self._switches_above("spines_per_pod", "oversubscription", down, parallel)

    @property
    def cores_above(self) -> int:
        """The cores that each spine links to."""
        down, parallel = self.leaves_per_pod * self.parallel_links, self.parallel_links
        return self._switches_above("cores_per_spine", "core_oversubscription", down, parallel)

    @model_validator(mode="after")
    def _ports_fit(self) -> Self:
        parallel = self.parallel_links
        leaf = self.nodes_per_leaf + self.spines_above * parallel
        require_ports(leaf, "nodes_per_leaf, spines_per_pod or parallel_links")
        spine = (self.leaves_per_pod + self.cores_above) * parallel
        require_ports(spine, "leaves_per_pod, cores_per_spine or parallel_links")
        require_ports(self.pods * parallel, "pods or parallel_links")
        return self

    def rows(self) -> dict[str, int]:
        return {
            "leaf": self.pods * self.leaves_per_pod,
            "spine": self.pods * self.spines_above,
            "core": self.spines_above * self.cores_above,
        }

    def size(self) -> Size:
        neighbours = self.leaves_per_pod + self.cores_above
        return self._size(self.rows()["spine"] * neighbours * self.parallel_links)

    def draw(self) -> Blueprint:
        tier = self.tiers().tier
        leaves, spines = (np.flatnonzero(tier == each).reshape(self.pods, -1) for each in (0, 1))
        cores = np.flatnonzero(tier == 2).reshape(self.spines_above, -1)
        pods = self._cabled(all_pairs(leaves, spines, self.parallel_links))
        to_cores = all_pairs(spines.T, cores, self.parallel_links)
        return pods.with_edges([to_cores], self.core_link or self.link, self.medium)

    @property
    def node_shape(self) -> tuple[int, ...]:
        return self.nodes_per_leaf, self.leaves_per_pod, self.pods
