"""Heads, which the vector engine handles one by one, with the scalar engine's kernels."""

from nocsim_kernels.core.buffer import front_slot, peer_ring, pop_header, port_of, prefetch_port, within_port
from nocsim_kernels.core.planes import lane_of, row_number, row_of, set_flits_left
from nocsim_kernels.router.allocators.arbiter import distance, enter, match_once, output_arbiter
from nocsim_kernels.router.allocators.vc_allocator import bid_for_vcs, free_vcs, vcs_to_ask_for
from nocsim_kernels.router.input_queued.crossbar import forward_header
from nocsim_kernels.router.route import adapt, adapts, renew_patience, route
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.bits import first_from
from nocsim_kernels.runtime.jit import at, entry_point, kernel, only_with, signed
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.state.network import IDLE, NEVER, WAITING, State


@kernel
def route_new_heads(s: State, heads: Array, count: int, now: int) -> None:
    """Route those that have no route yet. No route here depends on the cycle that it is made in."""
    new = 0
    for index in range(count):
        vc = s.arrivals[at(new)] = heads[at(index)]
        new += s.vc[at(vc)].stage == IDLE
        prefetch(s.header, front_slot(s, vc))
    for index in range(new):
        vc = s.arrivals[at(index)]
        head, header = s.vc[at(vc)], s.header[at(front_slot(s, vc))]
        head.stage, head.flits_left = WAITING, header.flits
        set_flits_left(s, vc, signed(header.flits))
        route(s, vc, header, now)
        renew_patience(s, vc)
        prefetch_port(s, head.target)


@entry_point
def route_heads_now(s: State, heads: Array) -> None:
    """Route heads before their first bid, for Python to read their routes."""
    for first in range(0, len(heads), len(s.arrivals)):
        route_new_heads(s, heads[first:], min(len(heads) - first, len(s.arrivals)), 0)


@kernel
def aim(s: State, vc: int, first_row: int) -> None:
    port = vc >> s.vc_bits
    output = row_number(s, s.vc[at(vc)].target >> s.vc_bits) - first_row
    row_of(s, port).toward[at(output), at(within_port(s, vc))] |= 1 << lane_of(s, port)


@kernel
def fall_asleep(s: State, vc: int, first_row: int) -> None:
    port = vc >> s.vc_bits
    row_of(s, port).asleep[at(within_port(s, vc))] |= 1 << lane_of(s, port)
    aim(s, vc, first_row)


@kernel
def grant(s: State, vc: int, target: int, first_row: int) -> None:
    head, port = s.vc[at(vc)], vc >> s.vc_bits
    head.target, head.in_turn, s.vc[at(target)].out_turn = target, target + 1, vc + 1
    output, bit = row_number(s, target >> s.vc_bits), 1 << lane_of(s, port)
    row, v, w = row_of(s, port), at(within_port(s, vc)), at(within_port(s, target))
    row.toward[at(output - first_row), v] |= bit
    row.onto[w, v] |= bit
    s.planes.row[at(output)].free[w] ^= bit
    first, slots = peer_ring(s, port_of(s, target))
    prefetch(s.header, first + within_port(s, target) * slots)


def bid_for_one(p: Record, s: State, vc: int, asked: int, bids: int) -> int:
    head, bid = s.vc[at(vc)], s.bid[at(bids)]
    target = head.target + first_from(asked, distance(head.in_turn, head.target))
    bid.vc, bid.target, bid.second_key = vc, target, distance(vc, s.vc[at(target)].out_turn)
    enter(s, output_arbiter(s, target), bid.second_key)
    return bids + 1


@only_with("vcs_outputs_first", otherwise=bid_for_one)
def bid(p: Record, s: State, vc: int, asked: int, bids: int) -> int:
    return bid_for_vcs(s, vc, bids)


def grant_best(p: Record, s: State, bids: int, first_row: int) -> None:
    for index in range(bids):
        own = s.bid[at(index)]
        best = at(output_arbiter(s, own.target))
        if s.best[best] == own.second_key:
            s.best[best] = NEVER
            grant(s, signed(own.vc), signed(own.target), first_row)


@only_with("vcs_outputs_first", otherwise=grant_best)
def grant_winners(p: Record, s: State, bids: int, first_row: int) -> None:
    for index in range(match_once(s, bids)):
        grant(s, signed(s.bid[at(index)].vc), signed(s.bid[at(index)].target), first_row)


@kernel
def allocate_vcs(s: State, heads: int, first_row: int, now: int) -> None:
    """Give VCs to the first of `heads`. One that finds none free sleeps, unless it adapts."""
    route_new_heads(s, s.heads, heads, now)
    bids = 0
    for index in range(heads):
        vc = signed(s.heads[at(index)])
        adapt(s, vc, now)
        asked = vcs_to_ask_for(s, vc)
        if asked:
            bids = bid(s.planes, s, vc, asked, bids)
        elif not (adapts(s) or free_vcs(s, s.vc[at(vc)])):
            fall_asleep(s, vc, first_row)
    grant_winners(s.planes, s, bids, first_row)


@kernel
def forward_heads(s: State, heads: int, now: int) -> None:
    """Pass on the headers of the first of `heads`. A port counts a whole packet with its head."""
    for index in range(heads):
        vc = s.heads[at(index)]
        head = s.vc[at(vc)]
        forward_header(s, vc, now)
        port_of(s, head.target).flits_sent += head.flits_left
        pop_header(s, vc)
        head.stage = IDLE
