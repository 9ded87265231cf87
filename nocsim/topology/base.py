"""What every topology provides."""

from abc import abstractmethod
from typing import NamedTuple, Self

from pydantic import model_validator

from nocsim.limits import MAX_ROUTERS
from nocsim.link import Link
from nocsim.model import Component
from nocsim.topology.network import Network


class Size(NamedTuple):
    routers: int
    ports: int
    nodes: int


class Topology(Component):
    """Routers, the links between them, and the nodes that send and receive."""

    link: Link = Link()
    """The links between routers."""
    node_link: Link = Link()
    """The link between each node and its router."""

    @abstractmethod
    def size(self) -> Size:
        """Count without building, so that what is too large can be refused at once."""

    @abstractmethod
    def build(self) -> Network:
        """Lay out the ports and wire them."""

    def router_name(self, router: int) -> str:
        """What results and messages call a router."""
        return str(router)

    def link_name(self, source: int, destination: int) -> str:
        return f"{self.router_name(source)} -> {self.router_name(destination)}"

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if (routers := self.size().routers) > MAX_ROUTERS:
            raise ValueError(f"it has {routers:,} routers, but the limit is {MAX_ROUTERS:,}")
        return self
