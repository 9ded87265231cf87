"""Heads, which the vector engine handles one by one: their routes, their VCs and their headers.

Within a router, VCs are numbered from 0, as the turns in the cells count them.
"""

from nocsim_kernels.core.buffer import across, front_slot, port_of, within_port
from nocsim_kernels.core.planes import claim_cell, free_at, pop_cell, set_flits_left
from nocsim_kernels.router.allocators.yielding import seniority, vcs_worth_taking
from nocsim_kernels.router.route import adapt, adapts, renew_patience, route
from nocsim_kernels.router.vector.events import place_of, unpack, vc_of
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.bits import first_from, trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, entry_point, kernel, signed, yields_only
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.runtime.view import with_stack
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES

BYTE = 0xFF


@kernel
def route_head(s: State, vc: int, place: int, now: int) -> None:
    """Route a head, unless it has its route. None here depends on the cycle that it is made in."""
    if not s.vc[at(vc)].permitted:
        header = s.header[at(front_slot(s, vc))]
        if not s.planes.has_one_length:
            row = s.planes.row[at(place >> LANE_BITS)]
            set_flits_left(row, place & LANES - 1, within_port(s, vc), signed(header.flits))
        route(s, vc, header, now)
        renew_patience(s, vc)


@entry_point
def route_heads(s: State, vcs: Array) -> None:
    """Route heads before their first bid, for Python to read their routes."""
    for vc in vcs:
        route_head(with_stack(s), vc, signed(port_of(s, vc).place), 0)


@kernel
def pick(s: State, vc: int, output: int, vcs: int) -> int:
    """The choice of an input VC's arbiter among some VCs of an output."""
    return first_from(vcs, s.vc[at(vc)].in_turn - (output << s.vc_bits) & BYTE)


@kernel
def enter(s: State, bid: Record, w: int, age: int) -> None:
    """Enter a bid at an output VC's arbiter, where the greatest merit wins."""
    nearness = s.vc[at(bid.first_across + w)].out_turn - signed(bid.bidder) & BYTE
    arbiter, merit = at(bid.first_arbiter + w), age << 16 | nearness << 8 | bid.bidder
    s.planes.best[arbiter] = max(s.planes.best[arbiter], merit)


@kernel
def wins(s: State, bid: Record, w: int) -> bool:
    """Whether an output VC's arbiter chose this bid. The winner leaves it clear."""
    arbiter = at(bid.first_arbiter + w)
    if s.planes.best[arbiter] & BYTE != bid.bidder:
        return False
    s.planes.best[arbiter] = 0
    return True


@kernel
def bid_for_vcs(s: State, event: int, vc: int, bids: int, first_row: int, now: int) -> int:
    """Add a head's bid, and count it in. If it asks for no VC it sleeps, unless it adapts."""
    p, head, (row, lane, v) = s.planes, s.vc[at(vc)], unpack(event)
    adapt(s, vc, now)
    output = row + (signed(head.target) >> s.vc_bits) - (vc >> s.vc_bits)
    free = free_at(p.row[at(first_row + output)], lane) & signed(head.permitted)
    asked = vcs_worth_taking(s, vc, free)
    if asked:
        bid = p.bid[at(bids)]
        bid.vc, bid.row, bid.lane, bid.output = vc, row, lane, output
        bid.bidder, bid.first_across = (row << s.vc_bits) + v + 1, across(s, signed(head.target))
        bid.first_arbiter = (output << LANE_BITS | lane) << s.vc_bits
        bid.asked = asked if p.vcs_outputs_first else pick(s, vc, output, asked)
        prefetch(s.vc, bid.first_across + bid.asked * (1 - p.vcs_outputs_first))
        prefetch(p.ring, bid.first_across * (p.has_rings or bid.first_across >= p.first_node_vc))
        return bids + 1
    if adapts(s):
        head.permitted = max(head.permitted, 1)  # it has had its route, and adapts again
        return bids
    planes = p.row[at(first_row + row)]
    planes.toward[at(output), at(v)] |= 1 << lane
    if free:
        watch(s, planes, lane, v)
    else:
        planes.asleep[at(v)] |= 1 << lane
    return bids


@yields_only()
def watch(s: State, planes: Record, lane: int, v: int) -> None:
    planes.watching[at(v)] |= 1 << lane


@yields_only()
def note_grant(s: State, output: Record, bit: int) -> None:
    output.has_granted[0] |= bit


@kernel
def grant(s: State, bid: Record, w: int, first_row: int) -> None:
    """Give a head its VC. The output counts all of the packet's flits now."""
    p, vc, output, bit = s.planes, signed(bid.vc), signed(bid.output), 1 << bid.lane
    head, planes, v = s.vc[at(vc)], p.row[at(first_row + bid.row)], at(within_port(s, vc))
    port_of(s, signed(head.target)).flits_sent += s.header[at(front_slot(s, vc))].flits
    head.target, head.in_turn = bid.first_across + w, (output << s.vc_bits) + w + 1
    s.vc[at(bid.first_across + w)].out_turn = bid.bidder
    planes.toward[at(output), v] |= bit
    planes.onto[at(w), v] |= bit
    p.row[at(first_row + output)].free[at(w)] ^= bit
    note_grant(s, p.row[at(first_row + output)], bit)


@kernel
def match_inputs_first(s: State, bids: int, first_row: int, now: int) -> None:
    for index in range(bids):
        bid = s.planes.bid[at(index)]
        enter(s, bid, bid.asked, seniority(s, signed(bid.vc), now))
    for index in range(bids):
        bid = s.planes.bid[at(index)]
        if wins(s, bid, bid.asked):
            grant(s, bid, signed(bid.asked), first_row)


@kernel
def match_outputs_first(s: State, bids: int, first_row: int) -> None:
    for index in range(bids):
        bid = s.planes.bid[at(index)]
        asked = signed(bid.asked)
        while asked:
            enter(s, bid, trailing_zeros(asked), 0)
            asked = without_first(asked)
    for index in range(bids):
        bid = s.planes.bid[at(index)]
        asked, won = signed(bid.asked), 0
        while asked:
            won |= wins(s, bid, trailing_zeros(asked)) << trailing_zeros(asked)
            asked = without_first(asked)
        if won:
            grant(s, bid, pick(s, signed(bid.vc), signed(bid.output), won), first_row)


@kernel
def allocate_vcs(s: State, events: int, first_row: int, now: int) -> None:
    """Route the heads of the first events, and match them to free output VCs."""
    p, bids = s.planes, 0
    for index in range(events):
        s.heads[at(index)] = vc_of(s, first_row, p.event[at(index)])
        prefetch(s.vc, s.heads[at(index)])
        prefetch(s.port, s.heads[at(index)] >> s.vc_bits)
    for index in range(events):
        vc = signed(s.heads[at(index)])
        route_head(s, vc, first_row * LANES + place_of(p.event[at(index)]), now)
        prefetch(s.port, s.vc[at(vc)].target >> s.vc_bits)
    for index in range(events):
        bids = bid_for_vcs(s, p.event[at(index)], signed(s.heads[at(index)]), bids, first_row, now)
    if s.planes.vcs_outputs_first:
        match_outputs_first(s, bids, first_row)
    else:
        match_inputs_first(s, bids, first_row, now)


@kernel
def forward_headers(s: State, events: int, first_row: int) -> None:
    """Pass on the headers of the heads that have left."""
    p = s.planes
    for index in range(events):
        vc = vc_of(s, first_row, p.event[at(index)])
        head, front = s.vc[at(vc)], at(front_slot(s, vc))
        slot = signed(head.target)
        is_hop = slot < p.first_node_vc
        if p.has_rings or not is_hop:
            slot = claim_cell(s, slot)
        p.whole[at(slot)].header = p.whole[front].header
        s.header[at(slot)].hops = s.header[front].hops + is_hop
        head.permitted = 0
        if p.has_rings:
            pop_cell(s, vc)
