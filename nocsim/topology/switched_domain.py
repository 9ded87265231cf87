"""Accelerators on parallel crossbar switches."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nocsim.base.limits import MAX_FLITS_PER_CYCLE
from nocsim.config.link import Link
from nocsim.topology.base import Size, require_ports
from nocsim.topology.blueprint import Blueprint, Cable
from nocsim.topology.switched import Ports, Switched, all_pairs

ROUND_TRIP_CYCLES = 8
"""Of a credit on a link of one cycle, with some to spare."""


class SwitchedDomain(Switched):
    """A scale-up domain, such as an NVL72: every accelerator links to every plane's one switch.

    An accelerator is a small router with one node. They are numbered first, and then the planes.
    """

    kind: Literal["switched_domain"] = "switched_domain"
    accelerators: Ports
    """Each is a router and a node of the same number."""
    planes: Ports = 1
    """Crossbar switches side by side."""
    parallel_links: Ports = 1
    """Links between each accelerator and each plane."""
    node_link: Link | None = None
    """Between an accelerator's node and its router. Default: as wide as its links together, up to
    64 flits a cycle."""
    medium: Cable = "copper"
    """What the links to the planes are priced as."""

    @model_validator(mode="after")
    def _ports_fit(self) -> Self:
        require_ports(self.accelerators * self.parallel_links, "accelerators or parallel_links")
        require_ports(self.planes * self.parallel_links + 1, "planes or parallel_links")
        return self

    def rows(self) -> dict[str, int]:
        return {"accelerator": self.accelerators, "plane": self.planes}

    def size(self) -> Size:
        links = self.accelerators * self.planes * self.parallel_links
        routers = self.accelerators + self.planes
        return Size(routers, self.accelerators + 2 * links, self.accelerators)

    def draw(self) -> Blueprint:
        nodes = np.arange(self.accelerators, dtype=np.int32)
        edges = all_pairs(nodes, self.accelerators + np.arange(self.planes), self.parallel_links)
        node_link = self.node_link or inner_link(self.link, self.planes * self.parallel_links)
        rows = self._in_rows(edges, node_link, node_routers=nodes)
        return rows.made_of(self.medium, "on_die", switch=self.tiers().tier > 0)


def inner_link(outer: Link, count: int) -> Link:
    """A link of one cycle that is as wide as so many outer ones, with buffers to match."""
    width, depth = count * (1 - outer.framing_overhead), outer.buffer_flits
    rate = min(outer.flits_per_cycle * width, MAX_FLITS_PER_CYCLE)
    if rate > 1:  # a link in GB/s is taken for a flit a cycle, as the units are not known here
        depth = max(depth or 0, math.ceil(ROUND_TRIP_CYCLES * rate))
    if outer.gbytes_per_s:
        return Link(gbytes_per_s=outer.gbytes_per_s * width, buffer_flits=depth)
    return Link(flits_per_cycle=rate, buffer_flits=depth)
