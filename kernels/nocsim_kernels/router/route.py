"""Route computation: from a head flit to an output port and the VCs that it may use there."""

from nocsim_kernels.core.buffer import front_slot, kind_of, port_of, with_credits
from nocsim_kernels.core.flow_control import own_lane
from nocsim_kernels.core.shared_pool import pool_credits, pool_flits
from nocsim_kernels.core.terminals import own_port, plane_start
from nocsim_kernels.routing.choice import choose, list_adaptive_options, toss
from nocsim_kernels.routing.options import FRESH, LONE_VC
from nocsim_kernels.routing.second_look import is_better, looks_again
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import count_ones
from nocsim_kernels.runtime.jit import adaptive_only, at, kernel, signed
from nocsim_kernels.scheduling.queue import free_slots, is_output_queued
from nocsim_kernels.scheduling.reservation import is_lone, real_vcs, routing_vc
from nocsim_kernels.state.network import State
from nocsim_kernels.state.routing import BY_RELATION, OBLIVIOUS, Routing


@kernel
def is_bound(s: State, vc: int) -> bool:
    """Whether the packet came from another router under the relation, and so has a past."""
    adaptive = s.routing.adaptive_vcs >> routing_vc(s, vc) & 1
    return bool(kind_of(s, port_of(s, vc)).hop > adaptive)


@kernel
def route(s: State, vc: int, header: Record) -> int:
    """Return how many options the routing has listed."""
    in_port = (vc >> s.vc_bits) - plane_start(s, header) if is_bound(s, vc) else FRESH
    head, router, options = s.vc[at(vc)], port_of(s, vc).router, 0
    in_vc = LONE_VC if is_lone(s, header) else routing_vc(s, vc)
    for look in range(1 + looks_again(s, in_port)):
        port, vcs, options = choose(s.routing, router, in_port, in_vc, header, look)
        port = own_port(s, port, header.destination, header)
        if not look or is_better(s, port, head.target >> s.vc_bits, header):
            head.target = port << s.vc_bits
            head.permitted = own_lane(s, header.traffic_class, port, real_vcs(s, header, vcs))
    return options


@kernel
def credits_needed(s: State, vc: int, port: int, header: Record) -> int:
    """The credits that a VC of this port must have before the head may adapt into it.

    A packet must never wait behind another in an adaptive VC while it still blocks the VC before,
    since it could not escape from there. So that VC has to be empty, or have room for all of it.
    Only a packet that fits whole may leave an escape VC, which it then cannot keep blocked.
    """
    if s.routing.adaptation == BY_RELATION:
        return 1
    depth = kind_of(s, s.port[at(port)]).peer_depth - pool_flits(s)
    flits = header.flits if is_bound(s, vc) else min(header.flits, depth)
    return signed(flits + pool_credits(s, port))


@kernel
def goes_straight(r: Routing, in_port: int, router: int, out_port: int) -> bool:
    """Known only under up*/down* escapes, which keep each port's neighbour."""
    if not len(r.neighbour) or r.neighbour[at(in_port)] < 0:
        return False
    before, after = r.router[at(r.neighbour[at(in_port)])], r.router[at(r.neighbour[at(out_port)])]
    return bool(before.address + after.address == 2 * r.router[at(router)].address)


@adaptive_only()
def adapt(s: State, vc: int) -> None:
    """Aim a waiting head at the port with the most VCs that can take it, or else at its escape.

    Round faults, going straight on counts for a VC and a half, as turns crowd the grid's middle.
    An escape that leads no closer is taken only after a wait.
    """
    r = s.routing
    if r.adaptation == OBLIVIOUS or (r.adaptive_vcs and not r.hop_budget and is_bound(s, vc)):
        return
    head, header, router = s.vc[at(vc)], s.header[at(front_slot(s, vc))], port_of(s, vc).router
    if is_lone(s, header):
        return
    route(s, vc, header)
    escape, escape_is_direct = head.target >> s.vc_bits, False
    came_by = (vc >> s.vc_bits) - plane_start(s, header)
    options, best = list_adaptive_options(r, router, came_by, header), 0
    first = 0 if r.in_order else toss(r, header, router, options)
    for place in range(first, first + options):
        option = r.option[at(place % options)]
        port, vcs = option.port + plane_start(s, header), real_vcs(s, header, option.vcs)
        escape_is_direct |= port == escape
        if is_output_queued(s, vc):
            room = free_slots(s, port)
        else:
            vcs = with_credits(s, port, vcs, credits_needed(s, vc, port, header))
            room = count_ones(vcs)
        merit = 2 * room + 3 * goes_straight(r, came_by, router, option.port)
        if room and merit > best:
            best, head.target, head.permitted = merit, port << s.vc_bits, vcs
    if options and not (best or escape_is_direct) and is_patient(s, vc):
        head.permitted = 0


@kernel
def is_patient(s: State, vc: int) -> bool:
    """Count a cycle without an adaptive VC, and say whether to go on waiting for one."""
    if not s.routing.patience or s.blocked[at(vc)] == s.routing.patience:
        return False
    s.blocked[at(vc)] += 1
    return True


@adaptive_only()
def renew_patience(s: State, vc: int) -> None:
    if s.routing.patience:
        s.blocked[at(vc)] = 0
