"""What the topologies that are rows of switches share."""

import math
from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import Integer, Real
from nocsim.config.link import Link
from nocsim.topology.base import Size, Tiers, Topology
from nocsim.topology.blueprint import Blueprint, Cable
from nocsim.topology.network import Integers

Ports = Annotated[Integer, Field(ge=1, le=MAX_PORTS)]
Ratio = Annotated[Real, Field(ge=1 / MAX_PORTS, le=MAX_PORTS)]


def all_pairs(lower: Integers, upper: Integers, parallel: int = 1) -> Integers:
    """[edges, 2]: each router in a row of `lower` with each in the same row of `upper`."""
    ends = np.broadcast_arrays(lower[..., :, None], upper[..., None, :])
    return np.stack(ends, axis=-1).reshape(-1, 2).repeat(parallel, axis=0)


class Switched(Topology):
    """Tiers of routers, numbered from the lowest, which has the nodes. No link is within a tier."""

    symmetric = True

    @abstractmethod
    def rows(self) -> dict[str, int]:
        """The number of routers in each tier, by what they are called."""

    def tiers(self) -> Tiers:
        counts = list(self.rows().values())
        tier = np.arange(len(counts)).repeat(counts)
        return Tiers(tier, np.zeros_like(tier))

    def router_name(self, router: int) -> str:
        for name, count in self.rows().items():
            if router < count:
                return f"{name} {router}"
            router -= count
        raise IndexError("there is no such router")

    def _in_rows(self, edges: Integers, node_link: Link, **more: Any) -> Blueprint:
        """The blueprint, drawn in rows. In a package, the top tier links to other dies."""
        tier = self.tiers().tier
        border = tier == tier[-1]
        return Blueprint.of(edges, self._positions(), self.link, node_link, border=border, **more)

    def _positions(self) -> NDArray[Any]:
        counts = self.rows().values()
        width = max(counts)
        x = np.concatenate([(np.arange(count) + 0.5) * width / count - 0.5 for count in counts])
        return np.column_stack([x, self.tiers().tier * max(1.5, 0.45 * width / (len(counts) - 1))])


class Fabric(Switched):
    """A switched topology whose nodes hang on the lowest tier of switches, the leaves."""

    node_link: Link = Link()
    """The link between each node and its leaf."""
    medium: Cable = "optical"
    """What the links between switches are priced as."""
    node_medium: Cable = "copper"
    """What the nodes' links are priced as."""

    @property
    @abstractmethod
    def node_shape(self) -> tuple[int, ...]:
        """The nodes of a leaf, then the leaves of any group, and last the groups or leaves."""

    def node_groups(self) -> Integers:
        """[groups, nodes of each]. A group is a leaf, a pod of a Clos or a sparse tree's group."""
        return np.arange(self.size().nodes).reshape(self.node_shape[-1], -1)

    def _size(self, links: int) -> Size:
        nodes = math.prod(self.node_shape)
        return Size(sum(self.rows().values()), nodes + 2 * links, nodes)

    def _cabled(self, edges: Integers) -> Blueprint:
        leaves = np.arange(self.size().nodes, dtype=np.int32) // self.node_shape[0]
        rows = self._in_rows(edges, self.node_link, node_routers=leaves, node_shape=self.node_shape)
        return rows.made_of(self.medium, self.node_medium, switch=True)

    def _switches_above(self, count_key: str, ratio_key: str, down: int, parallel: int) -> int:
        """How many a switch links up to: as given, or from the ratio of its links down and up."""
        given, ratio = getattr(self, count_key), getattr(self, ratio_key)
        if given and ratio:
            raise ValueError(f"{count_key} and {ratio_key} say the same thing; keep one of them")
        count = given or down / (ratio or 1) / parallel
        if abs(count - round(count)) > 1e-9:
            raise ValueError(
                f"{ratio_key} = {ratio or 1:g} with {down} links down and parallel_links = "
                f"{parallel} comes to {count:.3g} switches above; make that whole, or give "
                f"{count_key}"
            )
        return round(count)
