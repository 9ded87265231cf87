"""Heads, which the vector engine handles one by one, with the scalar engine's kernels."""

from nocsim_kernels.core.buffer import front_slot, pop_header, port_of, within_port
from nocsim_kernels.core.planes import lane_of, row_number, row_of, set_flits_left
from nocsim_kernels.router.allocators.arbiter import match_once
from nocsim_kernels.router.allocators.vc_allocator import (
    bid_for_vcs,
    free_vcs,
    grant,
    vcs_to_ask_for,
)
from nocsim_kernels.router.input_queued.crossbar import forward_header
from nocsim_kernels.router.route import adapt, adapts, renew_patience, route
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.jit import at, entry_point, kernel, signed
from nocsim_kernels.state.network import IDLE, WAITING, State


@kernel
def route_new_heads(s: State, heads: Array, count: int, now: int) -> None:
    """Route those that have no route yet. No route here depends on the cycle that it is made in."""
    new = 0
    for index in range(count):
        vc = s.arrivals[at(new)] = heads[at(index)]
        new += s.vc[at(vc)].stage == IDLE
    for index in range(new):
        vc = s.arrivals[at(index)]
        head, header = s.vc[at(vc)], s.header[at(front_slot(s, vc))]
        head.stage, head.flits_left = WAITING, header.flits
        set_flits_left(s, vc, signed(header.flits))
        route(s, vc, header, now)
        renew_patience(s, vc)


@entry_point
def route_heads_now(s: State, heads: Array) -> None:
    """Route heads before their first bid, for Python to read their routes."""
    for first in range(0, len(heads), len(s.arrivals)):
        route_new_heads(s, heads[first:], min(len(heads) - first, len(s.arrivals)), 0)


@kernel
def aim(s: State, vc: int, first_row: int) -> None:
    output = row_number(s, s.vc[at(vc)].target >> s.vc_bits) - first_row
    port = vc >> s.vc_bits
    row_of(s, port).toward[at(output), at(within_port(s, vc))] |= 1 << lane_of(s, port)


@kernel
def allocate_vcs(s: State, heads: int, first_row: int, now: int) -> None:
    """Give VCs to the first of `heads`. One that finds none free sleeps, unless it adapts."""
    route_new_heads(s, s.heads, heads, now)
    bids = 0
    for index in range(heads):
        vc = s.heads[at(index)]
        adapt(s, vc, now)
        if vcs_to_ask_for(s, vc):
            bids = bid_for_vcs(s, vc, bids)
        elif not (adapts(s) or free_vcs(s, s.vc[at(vc)])):
            port = vc >> s.vc_bits
            row_of(s, port).asleep[at(within_port(s, vc))] |= 1 << lane_of(s, port)
            aim(s, vc, first_row)
    for index in range(match_once(s, bids)):
        vc, target = s.bid[at(index)].vc, s.bid[at(index)].target
        grant(s, vc, target, True)
        aim(s, vc, first_row)
        port, held = vc >> s.vc_bits, at(within_port(s, target))
        row_of(s, port).onto[held, at(within_port(s, vc))] |= 1 << lane_of(s, port)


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
