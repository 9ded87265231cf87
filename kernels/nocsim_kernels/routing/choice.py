"""The relation that a network uses, and a packet's choice among its options."""

from nocsim_kernels.core.random import ROUTE, draw_for_packet
from nocsim_kernels.routing.detours import towards
from nocsim_kernels.routing.graph import fat_tree, from_table, nearer_ports, up_down, up_down_tree
from nocsim_kernels.routing.grid import dimension_order, minimal_ports, turn_model, xy_or_yx
from nocsim_kernels.routing.high_radix import has_stages_ahead, high_radix, kept_vcs
from nocsim_kernels.routing.legs import ends_first_leg, waypoint
from nocsim_kernels.routing.options import ANY_VC, FRESH, LONE_VC, offer
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed, two_legs_only
from nocsim_kernels.state.routing import (
    ANOTHER_DRAW,
    BY_COORDINATES,
    BY_DISTANCE,
    BY_RELATION,
    DIMENSION_ORDER,
    STRIDES,
    TABLE,
    THE_DETOUR,
    THE_OTHER_OPTION,
    TREE,
    UP_DOWN,
    UP_DOWN_TREE,
    XY_YX,
    Routing,
)


@kernel
def list_options(r: Routing, router: int, in_port: int, in_vc: int, destination: int) -> int:
    here, goal = r.router[at(router)], r.node[at(destination)]
    if goal.router == router and not has_stages_ahead(r, in_port):
        return offer(r, 0, goal.port, kept_vcs(r, in_port, in_vc))
    relation = r.relation if in_vc != LONE_VC else UP_DOWN if len(r.table) else UP_DOWN_TREE
    if relation == DIMENSION_ORDER:
        return dimension_order(r, here, goal.address, in_port, in_vc)
    if relation == XY_YX:
        return xy_or_yx(r, here, goal.address, in_port, in_vc)
    if relation == TREE:
        return fat_tree(r, router, destination)
    if relation == TABLE:
        return from_table(r, router, goal.router)
    if relation == UP_DOWN:
        return up_down(r, router, goal.router, in_port)
    if relation == UP_DOWN_TREE:
        return up_down_tree(r, router, goal)
    if relation >= STRIDES:
        return high_radix(r, router, signed(goal.router), in_port, in_vc)
    return turn_model(r, here, goal.address, in_port)


@kernel
def list_adaptive_options(r: Routing, router: int, came_by: int, header: Record) -> int:
    here, goal = r.router[at(router)], r.node[at(header.destination)]
    if goal.router == router or 0 < r.hop_budget <= header.hops:
        return 0
    if r.adaptation == BY_RELATION:
        return turn_model(r, here, goal.address, came_by)
    if r.adaptation == BY_COORDINATES:
        return minimal_ports(r, here, goal.address)
    if r.adaptation == BY_DISTANCE:
        return nearer_ports(r, router, goal.router)
    return towards(r, router, goal.address, came_by)


@kernel
def toss(r: Routing, header: Record, router: int, options: int) -> int:
    return draw_for_packet(r, header, ROUTE, router) % options if options > 1 else 0


@two_legs_only(otherwise=0)
def places_further(r: Routing, header: Record, router: int, options: int) -> int:
    """From the option of the first look to that of the second."""
    if r.second_look == ANOTHER_DRAW:
        return toss(r, header, len(r.router) + router, options)
    return signed(r.second_look == THE_OTHER_OPTION)


@kernel
def choose(
    r: Routing, router: int, in_port: int, in_vc: int, header: Record, look: int
) -> tuple[int, int, int]:
    """A port, its permitted VCs and the number of options, whatever the congestion.

    For a head that adapts, this is its escape.
    `look` is 1 for the alternative that `second_look` names, and otherwise 0.
    """
    destination, shift, via = signed(header.destination), 0, waypoint(r, header)
    if via >= 0:
        direct = r.second_look == THE_DETOUR and in_port == FRESH and not look
        if in_port != FRESH and in_vc >= r.second_leg:
            in_vc, shift = in_vc - r.second_leg, r.second_leg
        elif direct or ends_first_leg(r, router, via, destination):
            in_port, shift = FRESH, r.second_leg
        else:
            destination = via
    options = list_options(r, router, in_port, in_vc, destination)
    place = toss(r, header, router, options)
    if look:
        place = (place + places_further(r, header, router, options)) % options
    port, vcs = r.option[at(place)].port, r.option[at(place)].vcs
    if via >= 0 and not shift and vcs >> r.second_leg:  # a first leg with one class of VCs
        vcs = r.lower_vcs
    return port, vcs if vcs == ANY_VC else vcs << shift, options
