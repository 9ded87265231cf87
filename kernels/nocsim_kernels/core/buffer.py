"""Input buffers, and the sender's view of them: credits and the right to a VC."""

from nocsim_kernels.core.flow_control import stays_paused
from nocsim_kernels.core.planes import claim_cell, credited_at, free_at, front_cell, lane_of, row_of
from nocsim_kernels.core.shared_pool import credits_in_use, use_credits
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, eras_only, function_only, kernel, planes_only, signed
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.state.network import GRANTED, IDLE, State


@kernel
def port_of(s: State, vc: int) -> Record:
    return s.port[at(vc >> s.vc_bits)]


@kernel
def kind_of(s: State, port: Record) -> Record:
    return s.port_kind[at(port.kind)]


@kernel
def within_port(s: State, vc: int) -> int:
    return vc & (1 << s.vc_bits) - 1


@kernel
def across(s: State, vc: int) -> int:
    """The VC at the other end of a VC's link."""
    return signed(port_of(s, vc).peer) << s.vc_bits | within_port(s, vc)


@kernel
def prefetch_port(s: State, vc: int) -> None:
    """Prefetch a VC and its port, which in a large network are seldom in the cache."""
    prefetch(s.port, vc >> s.vc_bits)
    prefetch(s.vc, vc)


def front_in_ring(s: State, vc: int) -> int:
    port = port_of(s, vc)
    ring = port.first_header + within_port(s, vc) * kind_of(s, port).header_slots
    return signed(ring + s.vc[at(vc)].front)


@planes_only(otherwise=front_in_ring)
def front_slot(s: State, vc: int) -> int:
    """The index of the header of the front packet of an input VC; in planes, of a router's."""
    return front_cell(s, vc) if s.planes.has_rings else vc


@kernel
def pop_header(s: State, vc: int) -> None:
    following = s.vc[at(vc)].front + 1
    s.vc[at(vc)].front = following * (following < kind_of(s, port_of(s, vc)).header_slots)
    count_headers(s, vc, 0, 1)


@eras_only()
def count_headers(s: State, vc: int, sent: int, popped: int) -> None:
    """Count what a VC's halves do, since the two ends of a ring do not tell full from empty."""
    if len(s.eras.vc):
        s.eras.vc[at(vc)].headers_sent += sent
        s.eras.vc[at(vc)].headers_popped += popped


def claim_in_ring(s: State, output_vc: int) -> int:
    peer, sender = s.port[at(port_of(s, output_vc).peer)], s.vc[at(output_vc)]
    slots, place = kind_of(s, peer).header_slots, sender.back
    sender.back = (place + 1) * (place + 1 < slots)
    count_headers(s, output_vc, 1, 0)
    prefetch(s.routing.router, peer.router)
    prefetch_neighbours(s, port_of(s, output_vc).peer)
    return signed(peer.first_header + within_port(s, output_vc) * slots + place)


@planes_only(otherwise=claim_in_ring)
def claim_slot(s: State, output_vc: int) -> int:
    """Claim the slot for the next header sent on an output VC. Its credit guarantees room."""
    peer_vc = across(s, output_vc)
    return claim_cell(s, peer_vc) if s.planes.has_rings else peer_vc


@function_only()
def prefetch_neighbours(s: State, port: int) -> None:
    """Prefetch a port's entry in `neighbour`, which a user's routing function reads."""
    prefetch(s.routing.neighbour, port)


@planes_only(otherwise=lambda s, output_vc: signed(s.vc[at(output_vc)].out_turn))
def out_turn(s: State, output_vc: int) -> int:
    """The turn of an output VC's arbiter: the input VC after its last winner."""
    return signed(s.vc[at(across(s, output_vc))].out_turn)


def free_in_record(s: State, port: int) -> int:
    return signed(s.port[at(port)].free_vcs)


@planes_only(otherwise=free_in_record)
def free_of(s: State, port: int) -> int:
    """The mask of an output's free VCs."""
    return free_at(row_of(s, port), lane_of(s, port))


def reserve_in_record(s: State, output_vc: int) -> None:
    port_of(s, output_vc).free_vcs &= ~(1 << within_port(s, output_vc))


@planes_only(otherwise=reserve_in_record)
def reserve(s: State, output_vc: int) -> None:
    port = output_vc >> s.vc_bits
    row_of(s, port).free[at(within_port(s, output_vc))] &= ~(1 << lane_of(s, port))


def release_in_record(s: State, output_vc: int) -> None:
    port = port_of(s, output_vc)
    if len(s.releasing) and kind_of(s, port).wait_for_tail_credit:
        s.releasing[at(output_vc >> s.vc_bits)] |= 1 << within_port(s, output_vc)
    elif not stays_paused(s, output_vc):
        port.free_vcs |= 1 << within_port(s, output_vc)


@planes_only(otherwise=release_in_record)
def release(s: State, output_vc: int) -> None:
    """Give an output VC up, once its packet's tail has been sent."""
    port = output_vc >> s.vc_bits
    row_of(s, port).releasing[at(within_port(s, output_vc))] |= 1 << lane_of(s, port)


@kernel
def add_credit(s: State, output_vc: int) -> None:
    s.vc[at(output_vc)].credits += 1
    use_credits(s, output_vc, -1)
    port, number = port_of(s, output_vc), at(output_vc >> s.vc_bits)
    if len(s.releasing) and not credits_in_use(s, output_vc, kind_of(s, port)):
        released = s.releasing[number] & 1 << within_port(s, output_vc)
        s.releasing[number] &= ~released
        port.free_vcs |= released


def credited_in_records(s: State, port: int, credits: int) -> int:
    chosen = 0
    for v in range(1 << s.vc_bits):
        chosen |= (s.vc[at(port << s.vc_bits | v)].credits >= credits) << v
    return chosen


@planes_only(otherwise=credited_in_records)
def credited(s: State, port: int, credits: int) -> int:
    return credited_at(row_of(s, port), lane_of(s, port), credits)


@kernel
def with_credits(s: State, port: int, vcs: int, credits: int) -> int:
    """The mask of those of `vcs` that are free and have at least `credits` credits."""
    return signed(credited(s, port, credits) & vcs & free_of(s, port))


@planes_only(otherwise=lambda s, output_vc: s.vc[at(output_vc)].credits > 0)
def can_send(s: State, output_vc: int) -> bool:
    return bool(credited(s, output_vc >> s.vc_bits, 1) >> within_port(s, output_vc) & 1)


@kernel
def has_credit(s: State, sender: Record) -> bool:
    return bool((sender.stage >= GRANTED) & (s.vc[at(sender.target)].credits > 0))


@kernel
def end_packet(s: State, vc: int) -> bool:
    """Reset an input VC after a tail has left it. Return whether another head is behind."""
    pop_header(s, vc)
    s.vc[at(vc)].stage = IDLE
    return bool(s.vc[at(vc)].flits > 0)


@kernel
def sort_arrivals(s: State, count: int) -> None:
    """Sort the first `count` of `arrivals`, by insertion, as they are nearly in order."""
    for index in range(1, count):
        vc, place = s.arrivals[at(index)], index
        while place and s.arrivals[at(place - 1)] > vc:
            s.arrivals[at(place)] = s.arrivals[at(place - 1)]
            place -= 1
        s.arrivals[at(place)] = vc
