"""Routes of two legs, by way of a waypoint: Valiant's scheme, ROMM and UGAL.

The waypoint is a hash of the packet, and its VC says which leg it is on.
"""

from nocsim_kernels.core.random import WAYPOINT, draw_for_packet
from nocsim_kernels.routing.grid import coordinate, offset
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed, two_legs_only
from nocsim_kernels.state.routing import ANYWHERE, IN_THE_BOX, UNALIGNED, Routing


@kernel
def router_between(r: Routing, header: Record, random: int) -> int:
    """A random router that keeps each coordinate that the source and the destination share."""
    start, end = r.node[at(header.source)].address, r.node[at(header.destination)].address
    router = 0
    for dimension in range(len(r.axis)):
        axis, steps = r.axis[at(dimension)], offset(r, dimension, start, end)
        places = abs(steps) + 1 if r.waypoints == IN_THE_BOX or not steps else signed(axis.length)
        random, step = divmod(random, places)
        router += (coordinate(axis, start) + min(steps, 0) + step) % axis.length * axis.stride
    return router


@two_legs_only(otherwise=-1)
def waypoint(r: Routing, header: Record) -> int:
    """The node by way of which a packet goes, or -1 if routes have one leg."""
    if not r.second_leg:
        return -1
    random = draw_for_packet(r, header, WAYPOINT, 0)
    if r.waypoints == ANYWHERE:
        return signed(r.live_nodes[at(random % len(r.live_nodes))])
    return signed(r.node_at[at(router_between(r, header, random))])


@two_legs_only(otherwise=0)
def ends_first_leg(r: Routing, router: int, via: int, destination: int) -> int:
    arrived = router // r.waypoint_routers == r.node[at(via)].router // r.waypoint_routers
    return bool(arrived or (r.shortcut and r.node[at(destination)].router == router))


@kernel
def hops_between(r: Routing, first: int, second: int) -> int:
    """The hops between two nodes of a grid. A flattened butterfly takes one for a dimension."""
    hops = 0
    for dimension in range(len(r.axis)):
        steps = abs(offset(r, dimension, r.node[at(first)].address, r.node[at(second)].address))
        hops += min(steps, 1) if r.waypoints == UNALIGNED else steps
    return hops


@kernel
def lengths(r: Routing, header: Record) -> tuple[int, int]:
    """UGAL's hop counts for the direct route and the detour. A first of 0 rules the detour out."""
    source, destination = signed(header.source), signed(header.destination)
    via = waypoint(r, header)
    if not r.group_routers:
        detour = hops_between(r, source, via) + hops_between(r, via, destination)
        return hops_between(r, source, destination), detour
    size = r.group_routers
    home = r.node[at(source)].router // size
    stays = r.node[at(destination)].router // size == home or r.node[at(via)].router // size == home
    return (0 if stays else 1), 2
