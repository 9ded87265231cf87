"""Parallel copies of a network."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, SerializeAsAny, model_validator

from nocsim.base.errors import InputError
from nocsim.base.model import Integer
from nocsim.config.link import Link
from nocsim.topology.base import Size, Topology
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.network import UNWIRED, Network


class Planes(Topology):
    """Copies of a network that share only their nodes: subnetworks, or the planes of a fabric.

    A packet keeps to the plane that it enters, which `endpoint.port_choice` or its class's `port`
    decides. Faults hit every plane alike.
    """

    kind: Literal["planes"] = "planes"
    plane: SerializeAsAny[Topology]
    """What each is."""
    count: Integer = Field(ge=1, le=64)
    """How many there are."""

    @model_validator(mode="after")
    def _settings_belong_to_the_plane(self) -> Self:
        if self.link != Link() or self.router or self.clock_ghz:
            raise ValueError("link, router and clock_ghz belong to its plane; move them there")
        if isinstance(self.plane, Planes):
            raise ValueError("its plane has planes itself; multiply the counts instead")
        return self

    def size(self) -> Size:
        routers, ports, nodes = self.plane.size()
        return Size(routers * self.count, ports * self.count, nodes)

    def draw(self) -> Blueprint:
        raise InputError("topology: planes cannot be part of another; make them the outermost")

    def idle_settings(self) -> tuple[str, ...]:
        return tuple(f"plane.{each}" for each in self.plane.idle_settings())

    def router_name(self, router: int) -> str:
        plane, within = divmod(router, self.plane.size().routers)
        return f"P{plane}:{self.plane.router_name(within)}"


def in_planes(network: Network, count: int) -> Network:
    """Copies of a network, numbered one after the other and drawn side by side."""

    def copies(values: Any, step: Any = 0) -> Any:
        return np.concatenate([values + plane * step for plane in range(count)]).astype(
            values.dtype
        )

    ports, width = network.ports, np.ptp(network.position[:, 0]) + 2
    return replace(
        network,
        first_port=np.append(copies(network.first_port[:-1], ports), count * ports),
        peer=copies(network.peer, ports * (network.peer != UNWIRED)),
        further_ports=copies(network.terminals, ports)[network.nodes :],
        inputs_only=copies(network.inputs_only, ports),
        position=copies(network.position, np.array([width, 0])),
        die=copies(network.die, network.die.max() + 1),
        grid=None,
        box=None,
        **{key: copies(getattr(network, key)) for key in ("link", "router_class", "alive", "cell")},
    )
