"""The relation that a network uses, and a packet's choice among its options."""

from nocsim_kernels.jit import at, full_only, kernel, signed
from nocsim_kernels.layout import Record
from nocsim_kernels.random import ROUTE, WAYPOINT, draw_for_packet
from nocsim_kernels.routing.detours import towards
from nocsim_kernels.routing.graph import fat_tree, from_table, nearer_ports, up_down, up_down_tree
from nocsim_kernels.routing.grid import dimension_order, minimal_ports, turn_model, xy_or_yx
from nocsim_kernels.routing.layout import (
    BY_COORDINATES,
    BY_DISTANCE,
    BY_RELATION,
    DIMENSION_ORDER,
    TABLE,
    TREE,
    UP_DOWN,
    UP_DOWN_TREE,
    XY_YX,
    Routing,
)
from nocsim_kernels.routing.options import ANY_VC, FRESH, offer


@kernel
def list_options(r: Routing, router: int, in_port: int, in_vc: int, destination: int) -> int:
    here, goal = r.router[at(router)], r.node[at(destination)]
    if goal.router == router:
        return offer(r, 0, goal.port, ANY_VC)
    if r.relation == DIMENSION_ORDER:
        return dimension_order(r, here, goal.address, in_port, in_vc)
    if r.relation == XY_YX:
        return xy_or_yx(r, here, goal.address, in_port, in_vc)
    if r.relation == TREE:
        return fat_tree(r, router, destination)
    if r.relation == TABLE:
        return from_table(r, router, goal.router)
    if r.relation == UP_DOWN:
        return up_down(r, router, goal.router, in_port)
    if r.relation == UP_DOWN_TREE:
        return up_down_tree(r, router, goal)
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
    return draw_for_packet(r.seed, header, ROUTE, router) % options if options > 1 else 0


@full_only(otherwise=-1)
def waypoint(r: Routing, header: Record) -> int:
    """The node by way of which Valiant's scheme sends a packet, or -1 without it."""
    if not r.second_leg:
        return -1
    return signed(
        r.live_nodes[at(draw_for_packet(r.seed, header, WAYPOINT, 0) % len(r.live_nodes))]
    )


@kernel
def choose(r: Routing, router: int, in_port: int, in_vc: int, header: Record) -> tuple[int, int]:
    """A port and its permitted VCs, whatever the congestion. If the head adapts, its escape."""
    destination, shift, via = signed(header.destination), 0, waypoint(r, header)
    if via >= 0:
        if in_port != FRESH and r.second_leg <= in_vc < 2 * r.second_leg:
            in_vc, shift = in_vc - r.second_leg, r.second_leg
        elif r.node[at(via)].router == router:
            in_port, shift = FRESH, r.second_leg
        else:
            destination = via
    options = list_options(r, router, in_port, in_vc, destination)
    option = r.option[at(toss(r, header, router, options))]
    ejects = option.vcs == ANY_VC
    return option.port, option.vcs if ejects else option.vcs << shift
