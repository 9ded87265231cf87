"""What the routings that go by way of a waypoint share."""

from dataclasses import replace
from typing import Any, ClassVar, Literal

from nocsim.base.errors import InputError
from nocsim.routing.base import Routes, Routing, is_whole, require_vcs, vc_range, whole_grid
from nocsim.routing.dimension_order import DimensionOrder
from nocsim.routing.hierarchical import Hierarchical
from nocsim.routing.up_down import UpDown
from nocsim.routing.xy_yx import XYYX
from nocsim.topology import Dragonfly, Topology
from nocsim.topology.network import Network

DRAGONFLY_CLASSES = 3


class TwoLegs(Routing):
    """A routing by way of a waypoint: the first leg on the lower VCs, the second on the upper."""

    title: ClassVar[str]

    xy_yx: bool = False
    """On a mesh or a flattened butterfly, each leg tosses a coin for its order of dimensions."""

    def legs(self, topology: Topology, network: Network, vcs: int) -> Routes:
        grid = whole_grid(topology, network)
        leg: Routing = DimensionOrder() if grid else UpDown()
        if self.xy_yx:
            if not grid or grid.wraps:
                raise InputError(
                    "routing.xy_yx needs a mesh or a flattened butterfly with nothing missing, "
                    f"but this {topology.kind} is not one; remove it"
                )
            leg = XYYX()
        elif is_whole_dragonfly(topology, network):
            leg = Hierarchical()
        elif not grid:
            self.require_two_way(topology, network)
        classes = 2 if isinstance(leg, XYYX | Hierarchical) or (grid and grid.wraps) else 1
        require_vcs(vcs, 2 * classes, f"{self.title} on a {topology.kind}")
        warnings = (f"{self.title} leaves the last of {vcs} VCs unused",) if vcs % 2 else ()
        return doubled(leg.routes(topology, network, vcs // 2), vcs // 2, warnings=warnings)


class Detour(TwoLegs):
    """A routing of two legs whose waypoint may lie anywhere."""

    waypoint: Literal["router", "group"] | None = None
    """On a dragonfly, whether the first leg ends at the waypoint's router, or on entering its
    group. Default: the group. By routers it needs 4 VCs to be free of deadlock, and runs on 3."""

    def legs(self, topology: Topology, network: Network, vcs: int) -> Routes:
        if not is_whole_dragonfly(topology, network):
            if self.waypoint == "group":
                raise InputError(
                    "routing.waypoint = 'group' needs a dragonfly with nothing missing, "
                    f"but this {topology.kind} is not one; remove it"
                )
            return super().legs(topology, network, vcs)
        require_vcs(vcs, DRAGONFLY_CLASSES, f"{self.title} on a dragonfly")
        if self.xy_yx or (self.waypoint == "router" and vcs > DRAGONFLY_CLASSES):
            return super().legs(topology, network, vcs)
        # The whole first leg keeps to one class, which is safe if it ends with its global link.
        width, by_group = vcs // DRAGONFLY_CLASSES, self.waypoint != "router"
        leg = Hierarchical().routes(topology, network, vcs)
        return doubled(
            leg,
            width,
            lower_vcs=vc_range(0, width),
            upper_vcs=vc_range(width, vcs - width),
            waypoint_routers=leg.axes[0] if by_group else 1,
            safe=by_group,
        )


def is_whole_dragonfly(topology: Topology, network: Network) -> bool:
    return isinstance(topology, Dragonfly) and is_whole(topology, network)


def doubled(leg: Routes, second_leg: int, **changes: Any) -> Routes:
    return replace(leg, second_leg=second_leg, most_hops=2 * leg.most_hops, **changes)
