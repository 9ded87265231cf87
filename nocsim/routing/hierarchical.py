"""Routing group by group on a dragonfly, and die by die in a package."""

from typing import Literal

from pydantic import Field

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_VCS
from nocsim.base.model import Integer
from nocsim.routing.balanced import die_by_die, too_large
from nocsim.routing.base import Routes, Routing, is_whole, require_vcs, vc_range
from nocsim.routing.link_ratings import APART, Links
from nocsim.routing.memo import searched
from nocsim.routing.staged import fits
from nocsim.routing.stages import by_dies
from nocsim.topology import Dragonfly, Package, Topology, Wafer
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.hierarchical import hierarchical


class Hierarchical(Routing):
    """In a package or a stack, cross between dies along x first, then along y, and then up or down.

    On a dragonfly, take the lower VCs to a global link, and the upper from there.
    """

    kind: Literal["hierarchical"] = "hierarchical"
    vcs: Integer | None = Field(default=None, ge=2, le=MAX_VCS)
    """How many VCs it uses between the routers of a dragonfly. Default: all."""

    def is_staged(self, topology: Topology, network: Network) -> bool:
        return isinstance(topology, Package | Wafer) and bool(network.die.any())

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        require_vcs(vcs, used := self.vcs or vcs, f"routing.vcs = {self.vcs}")
        if self.is_staged(topology, network):
            if self.vcs:
                raise InputError(
                    f"routing.vcs is for a dragonfly, not a {topology.kind}; remove it"
                )
            if not fits(network, 2):
                raise too_large(self.kind, network)
            return searched(_between_dies, network, vcs, APART)
        if not (isinstance(topology, Dragonfly) and is_whole(topology, network)):
            raise self.unsuited(topology, "several dies or a dragonfly with nothing missing")
        require_vcs(vcs, 2, "minimal routing on a dragonfly")
        return Routes(
            relation=hierarchical,
            most_hops=3,
            lower_vcs=vc_range(0, used // 2),
            upper_vcs=vc_range(used // 2, used),
            axes=(topology.routers_per_group, topology.group_count),
            global_links=topology.global_links,
        )


def _between_dies(network: Network, links: Links, vcs: int) -> Routes:
    if balancer := die_by_die(network, links, vcs):
        require_vcs(vcs, balancer.layers, "hierarchical routing between these dies")
        return balancer.balanced().routes
    if not fits(network, len(by_dies(network, 2))):
        raise too_large("hierarchical", network)
    raise InputError(
        "routing.kind = 'hierarchical' leaves some nodes no route that crosses between dies in the "
        "order of the dimensions; use 'auto'"
    )
