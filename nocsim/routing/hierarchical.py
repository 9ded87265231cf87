"""Minimal routing on a dragonfly."""

from typing import Literal

from pydantic import Field

from nocsim.base.limits import MAX_VCS
from nocsim.base.model import Integer
from nocsim.routing.base import Routes, Routing, is_whole, require_vcs, vc_range
from nocsim.topology import Dragonfly, Topology
from nocsim.topology.network import Network
from nocsim_kernels.routing.relations.hierarchical import hierarchical


class Hierarchical(Routing):
    """Minimal dragonfly routing: on the lower VCs to a global link, and from there on the upper."""

    kind: Literal["hierarchical"] = "hierarchical"
    vcs: Integer | None = Field(default=None, ge=2, le=MAX_VCS)
    """How many VCs it uses between routers. Default: all."""

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if not (isinstance(topology, Dragonfly) and is_whole(topology, network)):
            raise self.unsuited(topology, "a dragonfly with nothing missing")
        what = f"routing.vcs = {self.vcs}" if self.vcs else "minimal routing on a dragonfly"
        require_vcs(vcs, self.vcs or 2, what)
        used = self.vcs or vcs
        return Routes(
            relation=hierarchical,
            most_hops=3,
            lower_vcs=vc_range(0, used // 2),
            upper_vcs=vc_range(used // 2, used),
            axes=(topology.routers_per_group, topology.group_count),
            global_links=topology.global_links,
        )
