"""What the topologies that are rows of switches share."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import Integer, Real
from nocsim.config.link import Link
from nocsim.topology.base import Tiers, Topology
from nocsim.topology.blueprint import Blueprint, Cable
from nocsim.topology.network import Integers

Ports = Annotated[Integer, Field(ge=1, le=MAX_PORTS)]
Ratio = Annotated[Real, Field(ge=1 / MAX_PORTS, le=MAX_PORTS)]


def all_pairs(lower: Integers, upper: Integers, parallel: int = 1) -> Integers:
    """[edges, 2]: each router in a row of `lower` with each in the same row of `upper`."""
    ends = np.broadcast_arrays(lower[..., :, None], upper[..., None, :])
    return np.stack(ends, axis=-1).reshape(-1, 2).repeat(parallel, axis=0)


def switches_above(
    down_links: int, parallel: int, ratio: float | None, key: str, or_key: str
) -> int:
    """How many a switch links up to, if `key` is the ratio of its links down to those up."""
    count = down_links / (ratio or 1) / parallel
    if abs(count - round(count)) > 1e-9:
        raise ValueError(
            f"{key} = {ratio or 1:g} with {down_links} links down and parallel_links = {parallel} "
            f"comes to {count:.3g} switches above; make that whole, or give {or_key}"
        )
    return round(count)


def require_one_of(topology: Topology, key: str, twin: str) -> None:
    if getattr(topology, key) and getattr(topology, twin):
        raise ValueError(f"{key} and {twin} say the same thing; keep one of them")


class Switched(Topology):
    """Tiers of routers, numbered from the lowest, which has the nodes. No link is within a tier."""

    symmetric = True

    @abstractmethod
    def rows(self) -> dict[str, int]:
        """What the routers of each tier are called, and how many there are."""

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
        """In a package, the top tier links to other dies."""
        tier = self.tiers().tier
        border = tier == tier[-1]
        return Blueprint.of(edges, self._positions(), self.link, node_link, border=border, **more)

    def _positions(self) -> NDArray[Any]:
        counts = self.rows().values()
        width = max(counts)
        x = np.concatenate([(np.arange(count) + 0.5) * width / count - 0.5 for count in counts])
        return np.column_stack([x, self.tiers().tier * max(1.5, 0.45 * width / (len(counts) - 1))])


class Fabric(Switched):
    """Its nodes hang on the switches of the lowest tier, the leaves."""

    node_link: Link = Link()
    """The link between each node and its leaf."""
    medium: Cable = "optical"
    """What the links between switches are priced as."""
    node_medium: Cable = "copper"
    """What the nodes' links are priced as."""

    def _cabled(self, edges: Integers, node_shape: tuple[int, ...]) -> Blueprint:
        """`node_shape` begins with the nodes of a leaf."""
        leaves = np.arange(self.size().nodes, dtype=np.int32) // node_shape[0]
        rows = self._in_rows(edges, self.node_link, node_routers=leaves, node_shape=node_shape)
        return rows.made_of(self.medium, self.node_medium, switch=True)
