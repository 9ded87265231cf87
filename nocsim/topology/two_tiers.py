"""Scale-up domains joined by a scale-out network."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import SerializeAsAny, model_validator

from nocsim.base.limits import MAX_PORTS
from nocsim.base.model import mistake
from nocsim.config.link import Link
from nocsim.topology.base import SCALE_OUT, Size, Tiers, Topology
from nocsim.topology.blueprint import Blueprint, Cable, side_by_side
from nocsim.topology.mesh import Length
from nocsim.topology.network import Integers
from nocsim.topology.package import require_composable
from nocsim.topology.planes import Planes
from nocsim.topology.switched import Fabric, Switched
from nocsim.topology.switched_domain import SwitchedDomain, inner_link

GAP = 2.0
"""Between domains on the floor plan."""


class TwoTiers(Topology):
    """Copies of a scale-up domain, whose nodes' routers also link into a scale-out network.

    `link` is the class of those links. Routers and nodes are numbered domain by domain; then come
    any adapters, and the scale-out switches.
    """

    kind: Literal["two_tiers"] = "two_tiers"
    domain: SerializeAsAny[Topology]
    """What each domain is."""
    domains: Length
    """How many there are."""
    scale_out: SerializeAsAny[Topology] | None = None
    """A leaf-spine, Clos or sparse tree, with the links in place of nodes. Default: one switch."""
    every: Length = 1
    """With k, only the nodes 0, k, 2k and so on of each domain have such a link."""
    attach: Literal["rail", "domain"] = "rail"
    """Whether the leaves fill up with the same node of every domain, or domain by domain."""
    medium: Cable = "optical"
    """What the links into the scale-out network are priced as."""

    @model_validator(mode="after")
    def _domain_suits(self) -> Self:
        domain = self.domain
        if isinstance(domain, Planes | TwoTiers):
            cure = "use a switched_domain, or one plane or domain of it"
            raise mistake("domain.kind", f"= {domain.kind!r} cannot be part of another; {cure}")
        require_composable(domain, "domain")
        if self.every > (nodes := domain.size().nodes):
            raise mistake("every", f"= {self.every}, but a domain has {nodes:,} nodes; lower it")
        return self

    @model_validator(mode="after")
    def _scale_out_has_room(self) -> Self:
        links, fabric = self.domains * self.rails, self.scale_out
        if not fabric:
            if links > MAX_PORTS:
                room = f"one switch takes {MAX_PORTS} of the {links:,} links"
                raise mistake("scale_out", f"is missing, but {room}; give a leaf_spine or a clos")
        elif not isinstance(fabric, Fabric):
            kinds = "leaf_spine, clos or balanced_sparse_tree"
            raise mistake("scale_out.kind", f"= {fabric.kind!r}, but it should be {kinds}")
        elif keys := fabric.changed(("node_link", "node_medium")):
            cure = f"set the two tiers' {keys[0].removeprefix('node_')} instead"
            raise mistake(f"scale_out.{keys[0]}", f"has no nodes to act on; {cure}")
        elif links > (places := fabric.size().nodes):
            room = f"has {places:,} places for nodes, but the domains have {links:,} links"
            raise mistake("scale_out", f"{room}; enlarge it, or raise every")
        return self

    @property
    def rails(self) -> int:
        """Scale-out links of each domain."""
        return -(-self.domain.size().nodes // self.every)

    @property
    def adapters(self) -> int:
        """Routers of two ports, one on each scale-out link of a domain that has no tiers.

        Routes are by destination alone. Without adapters they could not both keep a domain's own
        traffic off a switch, and bring other traffic from that switch in by the nearest link.
        """
        return self.domains * self.rails * (self._domain_tiers() is None)

    def _domain_tiers(self) -> Integers | None:
        """A domain's tiers, if each node can climb to a scale-out link and above any other node."""
        domain = self.domain
        if isinstance(domain, Fabric):
            return domain.tiers().tier if self.every <= domain.node_shape[0] else None
        if not isinstance(domain, Switched):
            return None
        tier = domain.tiers().tier
        if self.every == 1:
            return tier
        if not isinstance(domain, SwitchedDomain) or domain.planes == 1 < self.rails:
            return None
        # The linked accelerators lie above the planes that feed them, and below those that join
        # them to one another. A plane that did both would close a cycle of dependencies.
        tier[: domain.accelerators : self.every] = 2
        if self.rails > 1:
            tier[domain.accelerators + 1 :: 2] = 3
        return tier

    def tiers(self) -> Tiers:
        routers, inner = self.domain.size().routers, self._domain_tiers()
        inner = np.zeros(routers, np.int64) if inner is None else inner
        switches = self.scale_out.tiers() if self.scale_out else None
        outer = np.append(np.full(self.adapters, 1), 2 + (switches.tier if switches else 0))
        return Tiers(
            np.append(np.tile(inner, self.domains), inner.max() + outer),
            np.append(np.arange(self.domains).repeat(routers), np.full_like(outer, SCALE_OUT)),
        )

    def size(self) -> Size:
        routers, ports, nodes = (self.domains * count for count in self.domain.size())
        outer = self.scale_out.size() if self.scale_out else Size(1, 0, 0)
        links = self.domains * self.rails + self.adapters
        ports += 2 * links + outer.ports - outer.nodes
        return Size(routers + self.adapters + outer.routers, ports, nodes)

    def draw(self) -> Blueprint:
        domain, count = self.domain.blueprint(), self.domains * self.rails
        fabric = self.scale_out.blueprint() if self.scale_out else _one_switch(count)
        adapters = [(_unlinked(self.adapters), 1)] if self.adapters else []
        whole = side_by_side([(domain, self.domains), *adapters, (_without_nodes(fabric), 1)])

        which, rail = np.divmod(np.arange(count), self.rails)
        start = which * domain.routers + domain.node_routers[rail * self.every]
        first_switch = whole.routers - fabric.routers
        whole = replace(whole, position=self._positions(domain, fabric, start))
        if self.adapters:
            adapter = np.arange(first_switch - count, first_switch)
            whole = whole.with_edges([np.column_stack([start, adapter])], inner_link(self.link, 1))
            start = adapter
        place = rail * self.domains + which if self.attach == "rail" else np.arange(count)
        edges = np.column_stack([start, first_switch + fabric.node_routers[place]])
        return replace(
            whole.with_edges([edges], self.link, self.medium),
            cell=np.zeros((whole.routers, 1), np.int32),
            border=np.arange(whole.routers) >= first_switch,
            node_shape=(len(domain.node_routers), self.domains),
        )

    def _positions(self, domain: Blueprint, fabric: Blueprint, linked: Integers) -> NDArray[Any]:
        """The domains in a row, and the scale-out network above them.

        A domain in tiers hangs upside down, so that its nodes face the scale-out network.
        """
        inner, (width, height) = domain.position.copy(), domain.position.max(axis=0)
        if isinstance(self.domain, Switched):
            inner[:, 1] = height - inner[:, 1]
        steps = np.outer(np.arange(self.domains), [width + GAP, 0])
        rows = [(steps[:, None] + inner).reshape(-1, 2)]
        span = rows[0][:, 0].max() + 1
        if self.adapters:
            rank = np.lexsort(rows[0][linked].T[::-1]).argsort()
            x = (rank + 0.5) * span / len(rank) - 0.5
            rows.append(np.column_stack([x, np.full(len(x), height + max(GAP, span / 12))]))
        x, y = fabric.position.T
        rise = max(GAP, span / 6)
        y = rows[-1][:, 1].max() + rise * (1 + np.unique(y, return_inverse=True)[1])
        rows.append(np.column_stack([(x + 0.5) * span / (x.max() + 1) - 0.5, y]))
        placed = np.concatenate(rows)
        return np.asarray(placed - placed.min(axis=0), np.float32)

    def node_groups(self) -> Integers:
        """[domains, nodes of each]. A column is a rail."""
        return np.arange(self.size().nodes).reshape(self.domains, -1)

    def idle_settings(self) -> tuple[str, ...]:
        idle = [f"domain.{each}" for each in self.domain.idle_settings()]
        if self.changed(["attach"]) and not self.scale_out:
            idle.append("attach has no effect with one scale-out switch")
        return tuple(idle)

    def router_name(self, router: int) -> str:
        routers = self.domain.size().routers
        if (outer := router - self.domains * routers) < 0:
            return f"domain {router // routers}:{self.domain.router_name(router % routers)}"
        if (switch := outer - self.adapters) < 0:
            return f"domain {outer // self.rails}:adapter {outer % self.rails}"
        return self.scale_out.router_name(switch) if self.scale_out else "switch"


def _unlinked(routers: int) -> Blueprint:
    alone = Blueprint.of(np.zeros((0, 2), np.int32), np.zeros((routers, 2)), Link(), Link())
    return _without_nodes(alone)


def _one_switch(places: int) -> Blueprint:
    return replace(
        _unlinked(1), node_routers=np.zeros(places, np.int32), switch=np.ones(1, np.bool_)
    )


def _without_nodes(part: Blueprint) -> Blueprint:
    return replace(part, node_routers=part.node_routers[:0], node_links=part.node_links[:0])
