"""What every topology provides."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field, ModelWrapValidatorHandler, field_serializer, model_validator

from nocsim.base.limits import MAX_NESTED_TOPOLOGIES, MAX_PORTS, MAX_ROUTERS
from nocsim.base.model import Component, Real
from nocsim.config.link import Link
from nocsim.config.router import Router
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.labelled_graph import is_networkx, networkx_fields
from nocsim.topology.network import Flags, Integers, Network
from nocsim.topology.wiring import wire_up


class Size(NamedTuple):
    """The counts of a topology's routers, ports and nodes."""

    routers: int
    ports: int
    """Close enough to estimate memory."""
    nodes: int


class Tiers(NamedTuple):
    """The tier and domain of each router, for routes that climb and then descend."""

    tier: Integers
    """[routers]: the higher, the further from the nodes."""
    domain: Integers
    """[routers]: the domain that its traffic should keep to, or SCALE_OUT."""


SCALE_OUT = -1


def require_ports(ports: int, keys: str) -> None:
    if ports > MAX_PORTS:
        raise ValueError(
            f"a router has {ports:,} ports, but the limit is {MAX_PORTS}; lower {keys}"
        )


class Topology(Component):
    """Routers, the links between them, and the nodes that send and receive."""

    symmetric: ClassVar[bool] = False
    """Whether the network looks the same from every node."""

    link: Link = Link()
    """The links between routers; in a package, those between dies."""
    router: Router | None = None
    """The settings in which its routers differ from the scenario's. Only given keys count."""
    clock_ghz: Real | None = Field(default=None, gt=0)
    """The clock of its routers and links, if slower than the scenario's."""

    @abstractmethod
    def size(self) -> Size:
        """Count routers, ports and nodes without building, so that too many are refused at once."""

    @abstractmethod
    def draw(self) -> Blueprint:
        """Build the blueprint: the routers, nodes and edges."""

    def blueprint(self) -> Blueprint:
        given = self.router.to_dict(defaults=False) if self.router else {}
        return self.draw().inheriting({x: getattr(self.router, x) for x in given}, self.clock_ghz)

    def build(self) -> Network:
        """The network without faults, under a scenario's default settings."""
        return wire_up(self.blueprint(), Router(), self.clock_ghz or 1.0, 32)

    def repaired(self, blueprint: Blueprint, dead_routers: Flags, dead_edges: Flags) -> Blueprint:
        """The blueprint that is left to use without these routers and edges."""
        kept = ~(dead_edges | dead_routers[blueprint.edges].any(axis=1))
        edges, edge_links = blueprint.edges[kept], blueprint.edge_links[kept]
        return replace(blueprint, edges=edges, edge_links=edge_links, alive=~dead_routers)

    def tiers(self) -> Tiers | None:
        """The tier of each router, or None unless the network is built of tiers of switches."""
        return None

    def idle_settings(self) -> tuple[str, ...]:
        """A warning for each key that is set and has nothing to act on, beginning with the key."""
        return ()

    def router_name(self, router: int) -> str:
        """The name by which results and messages call a router."""
        return str(router)

    def link_name(self, source: int, destination: int) -> str:
        return f"{self.router_name(source)} -> {self.router_name(destination)}"

    @model_validator(mode="wrap")
    @classmethod
    def _networkx_as_graph(cls, value: Any, build: ModelWrapValidatorHandler[Self]) -> Self:
        return build({"kind": "graph"} | networkx_fields(value) if is_networkx(value) else value)

    @field_serializer("router")
    def _given_keys_only(self, router: Router | None) -> dict[str, Any] | None:
        return router.to_dict(defaults=False) if router else None

    @cached_property
    def _depth(self) -> int:
        """How many topologies lie one within the other here, this one included."""
        values = (getattr(self, key) for key in self.model_fields_set)
        parts = (x for value in values for x in (value if isinstance(value, tuple) else [value]))
        return 1 + max((part._depth for part in parts if Topology in type(part).__mro__), default=0)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self._depth > MAX_NESTED_TOPOLOGIES:
            raise ValueError(
                f"topologies nest over {MAX_NESTED_TOPOLOGIES} deep, which is the limit"
            )
        if (routers := self.size().routers) > MAX_ROUTERS:
            raise ValueError(f"it has {routers:,} routers, but the limit is {MAX_ROUTERS:,}")
        return self


class Flat(Topology):
    """The base of a topology that is not made of others."""

    node_link: Link = Link()
    """The link between each node and its router."""
