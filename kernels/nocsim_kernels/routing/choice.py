"""A packet's choice among the ports that its routing offers."""

from nocsim_kernels.core.random import ROUTE, draw_for_packet
from nocsim_kernels.routing.function import call_function, class_vcs
from nocsim_kernels.routing.interface import Offer, Packet, Router, begin_call
from nocsim_kernels.routing.legs import ends_first_leg, waypoint
from nocsim_kernels.routing.relations.hierarchical import kept_vcs
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import (
    adaptive_only,
    at,
    dispatch,
    function_only,
    kernel,
    only_with,
    signed,
    two_legs_only,
)
from nocsim_kernels.state.routing import (
    ANOTHER_DRAW,
    ANY_VC,
    FRESH,
    LONE_VC,
    THE_DETOUR,
    THE_OTHER_OPTION,
    Routing,
)


@only_with("has_stages", otherwise=False)
def has_stages_ahead(r: Routing, in_port: int) -> bool:
    """Whether a packet has yet to cross a butterfly, as it must even to its own router."""
    return bool(r.has_stages and in_port == FRESH)


@kernel
def has_arrived(r: Routing, router: int, in_port: int, destination: int) -> bool:
    return bool(r.node[at(destination)].router == router and not has_stages_ahead(r, in_port))


@kernel
def list_options(r: Routing, router: int, in_port: int, in_vc: int, destination: int) -> int:
    """Fill `option` with the routing's ports and VCs, and return how many there are."""
    if has_arrived(r, router, in_port, destination):
        r.option[0].port, r.option[0].vcs = (
            r.node[at(destination)].port,
            kept_vcs(r, in_port, in_vc),
        )
        return 1
    call = begin_call(r, router, in_port, in_vc, destination)
    relation = r.lone_relation if in_vc == LONE_VC else r.relation
    dispatch(r.relations, relation, Packet(r), Router(r), Offer(r), r)
    return signed(call.offers)


@adaptive_only(otherwise=0)
def list_adaptive_options(r: Routing, router: int, came_by: int, header: Record) -> int:
    if (
        not r.adapts
        or r.node[at(header.destination)].router == router
        or 0 < r.hop_budget <= header.hops
    ):
        return 0
    call = begin_call(r, router, came_by, 0, signed(header.destination))
    dispatch(r.adaptations, r.adaptation, Packet(r), Router(r), Offer(r), r)
    return signed(call.offers)


@kernel
def toss(r: Routing, header: Record, router: int, options: int) -> int:
    return draw_for_packet(r, header, ROUTE, router) % options if options > 1 else 0


@two_legs_only(otherwise=0)
def places_further(r: Routing, header: Record, router: int, options: int) -> int:
    """The offset in `option` from a head's first choice to its second."""
    if r.second_look == ANOTHER_DRAW:
        return toss(r, header, len(r.router) + router, options)
    return signed(r.second_look == THE_OTHER_OPTION)


@kernel
def choose(
    r: Routing, router: int, in_port: int, in_vc: int, header: Record, look: int
) -> tuple[int, int, int]:
    """Choose a port, whatever the congestion. Return it, its VCs and the number of options.

    For a head that adapts, this is its escape.
    `look` is 1 for the alternative that `second_look` names, and otherwise 0.
    """
    if asks_function(r, router, in_port, header):
        options = call_function(r, router, in_port, in_vc, header)
        return r.option[0].port, r.option[0].vcs, options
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
    return port, class_vcs(r, header) if vcs == ANY_VC else vcs << shift, options


@function_only(otherwise=False)
def asks_function(r: Routing, router: int, in_port: int, header: Record) -> bool:
    return len(r.hooks.hook) > 0 and not has_arrived(r, router, in_port, signed(header.destination))
