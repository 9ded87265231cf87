"""Heads, which the vector engine handles one by one: their routes, their VCs and their headers.

Within a router, VCs are numbered from 0, as the turns in the cells count them.
"""

from nocsim_kernels.core.buffer import across, front_slot, port_of
from nocsim_kernels.core.planes import claim_cell, free_at, pop_cell, set_flits_left
from nocsim_kernels.router.allocators.yielding import vcs_on_entering
from nocsim_kernels.router.route import adapt, adapts, renew_patience, route
from nocsim_kernels.router.vector.events import unpack, vc_of
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.bits import first_from, trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, entry_point, kernel, signed
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES

BYTE = 0xFF


@kernel
def route_head(s: State, vc: int, row: Record, lane: int, now: int) -> None:
    """Route a head, unless it has its route. None here depends on the cycle that it is made in."""
    if not s.vc[at(vc)].permitted:
        header = s.header[at(front_slot(s, vc))]
        set_flits_left(row, lane, vc & (1 << s.vc_bits) - 1, signed(header.flits))
        route(s, vc, header, now)
        renew_patience(s, vc)


@entry_point
def route_heads(s: State, vcs: Array) -> None:
    """Route heads before their first bid, for Python to read their routes."""
    for vc in vcs:
        row, lane = divmod(signed(port_of(s, vc).place), LANES)
        route_head(s, vc, s.planes.row[at(row)], lane, 0)


@kernel
def pick(s: State, vc: int, output: int, vcs: int) -> int:
    """The choice of an input VC's arbiter among some VCs of an output."""
    return first_from(vcs, s.vc[at(vc)].in_turn - (output << s.vc_bits) & BYTE)


@kernel
def arbiter_of(s: State, output: int, lane: int, w: int) -> int:
    return (output << LANE_BITS | lane) << s.vc_bits | w


@kernel
def bid_for_vcs(s: State, bid: Record, first_row: int, now: int) -> bool:
    """Enter a head's bid, if it makes one. One that finds no VC free sleeps, unless it adapts."""
    p, vc, (row, lane, v) = s.planes, signed(bid.vc), unpack(bid.event)
    adapt(s, vc, now)
    head = s.vc[at(vc)]
    output = bid.output = row + (head.target >> s.vc_bits) - (vc >> s.vc_bits)
    free = free_at(p.row[at(first_row + output)], lane) & signed(head.permitted)
    asked = free & vcs_on_entering(s, vc)
    if not asked:
        if adapts(s):
            head.permitted = max(head.permitted, 1)  # it has had its route, and adapts again
        elif not free:
            p.row[at(first_row + row)].asleep[at(v)] |= 1 << lane
            p.row[at(first_row + row)].toward[at(output), at(v)] |= 1 << lane
        return False
    if not p.vcs_outputs_first:
        asked = 1 << pick(s, vc, output, asked)
    bid.asked, own, first = asked, row << s.vc_bits | v, across(s, signed(head.target))
    while asked:
        w, asked = trailing_zeros(asked), without_first(asked) if p.vcs_outputs_first else 0
        merit = BYTE - (own - s.vc[at(first + w)].out_turn & BYTE)
        arbiter = at(arbiter_of(s, output, lane, w))
        p.best[arbiter] = max(p.best[arbiter], merit << 8 | own + 1)
    return True


@kernel
def vcs_won(s: State, bid: Record) -> int:
    """The VCs whose arbiters chose a bid. It leaves those clear for the next cycle."""
    p, (row, lane, v), asked, won = s.planes, unpack(bid.event), signed(bid.asked), 0
    while True:
        w, asked = trailing_zeros(asked), without_first(asked)
        arbiter = at(arbiter_of(s, signed(bid.output), lane, w))
        if p.best[arbiter] & BYTE == (row << s.vc_bits | v) + 1:
            p.best[arbiter], won = 0, won | 1 << w
        if not (p.vcs_outputs_first and asked):
            return won


@kernel
def grant(s: State, bid: Record, w: int, first_row: int) -> None:
    """Give a head its VC. The output counts all of the packet's flits now."""
    p, vc, output, (row, lane, v) = s.planes, signed(bid.vc), signed(bid.output), unpack(bid.event)
    head, planes = s.vc[at(vc)], p.row[at(first_row + row)]
    target = signed(head.target)
    following = head.target = across(s, target) + w
    port_of(s, target).flits_sent += s.header[at(front_slot(s, vc))].flits
    head.in_turn = (output << s.vc_bits) + w + 1
    s.vc[at(following)].out_turn = (row << s.vc_bits) + v + 1
    planes.toward[at(output), at(v)] |= 1 << lane
    planes.onto[at(w), at(v)] |= 1 << lane
    p.row[at(first_row + output)].free[at(w)] ^= 1 << lane


@kernel
def allocate_vcs(s: State, events: int, first_row: int, now: int) -> None:
    """Route the heads of the first events, and match them to free output VCs."""
    p, bids = s.planes, 0
    for index in range(events):
        bid = p.bid[at(index)]
        bid.event, bid.vc = p.event[at(index)], vc_of(s, first_row, p.event[at(index)])
        prefetch(s.vc, bid.vc)
    for index in range(events):
        bid = p.bid[at(index)]
        row, lane, _ = unpack(bid.event)
        route_head(s, signed(bid.vc), p.row[at(first_row + row)], lane, now)
    for index in range(events):
        bid = p.bid[at(bids)]
        bid.event, bid.vc = p.bid[at(index)].event, p.bid[at(index)].vc
        bids += bid_for_vcs(s, bid, first_row, now)
    for index in range(bids):
        bid = p.bid[at(index)]
        won = vcs_won(s, bid)
        if won:
            w = pick(s, bid.vc, bid.output, won) if p.vcs_outputs_first else trailing_zeros(won)
            grant(s, bid, w, first_row)


@kernel
def forward_headers(s: State, events: int, first_row: int) -> None:
    """Pass on the headers of the heads that have left."""
    p = s.planes
    for index in range(events):
        vc = vc_of(s, first_row, p.event[at(index)])
        head, front = s.vc[at(vc)], at(front_slot(s, vc))
        following = signed(head.target)
        slot = at(claim_cell(s, following))
        p.whole[slot].header = p.whole[front].header
        s.header[slot].hops = s.header[front].hops + (following < p.first_node_vc)
        head.permitted = 0
        if p.has_rings:
            pop_cell(s, vc)
