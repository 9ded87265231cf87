"""VC allocation: match waiting heads to free output VCs."""

from nocsim_kernels.arbiter import (
    distance,
    input_arbiter,
    match,
    output_arbiter,
    visit_first,
    visit_second,
)
from nocsim_kernels.bits import first_from, trailing_zeros, without_first
from nocsim_kernels.buffer import kind_of, port_of, prefetch_port, reserve, within_port
from nocsim_kernels.clock import ticks
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import GRANTED, WAITING, Record, State
from nocsim_kernels.route import adapt
from nocsim_kernels.scheduling.queue import is_output_queued


@kernel
def free_vcs(s: State, head: Record) -> int:
    return signed(port_of(s, head.target).free_vcs & head.permitted)


@kernel
def ready_heads(s: State, tile: Record, now: int) -> int:
    """List in `heads` the waiting VCs that can bid in this cycle, and count them."""
    ready = 0
    for entry in range(tile.first_entry, tile.waiting_end):
        vc = s.waiting[at(entry)]
        head = s.vc[at(vc)]
        wait, awake = head.wait, ticks(s, vc, now)
        if awake and not wait:
            adapt(s, vc)
        head.wait = wait - ((wait > 0) & awake)
        s.heads[at(ready)] = vc
        ready += (wait == 0) & awake & ((free_vcs(s, head) != 0) | is_output_queued(s, vc))
    return ready


@kernel
def bid_for_vcs(s: State, vc: int, bids: int) -> int:
    """Under iSLIP a head asks every free VC. Input-first, its own arbiter picks one to ask."""
    head = s.vc[at(vc)]
    asked = free_vcs(s, head)
    if not kind_of(s, port_of(s, vc)).islip_vcs:
        asked = 1 << first_from(asked, distance(head.in_turn, head.target))
    while asked:
        target = head.target + trailing_zeros(asked)
        asked = without_first(asked)
        bid = s.bid[at(bids)]
        bid.vc, bid.target = vc, target
        visit_first(s, bid, output_arbiter(s, target), distance(vc, s.vc[at(target)].out_turn))
        visit_second(bid, input_arbiter(s, vc), distance(target, head.in_turn))
        bids += 1
    return bids


@kernel
def grant(s: State, vc: int, target: int) -> None:
    head = s.vc[at(vc)]
    head.in_turn, s.vc[at(target)].out_turn = target + 1, vc + 1
    head.target, head.stage, head.wait = target, GRANTED, kind_of(s, port_of(s, vc)).granted_wait
    reserve(s, target)
    prefetch_port(s, port_of(s, target).peer << s.vc_bits | within_port(s, target))


@kernel
def allocate_vcs(s: State, tile: Record, ready: int) -> None:
    """Give VCs to the first `ready` of `heads`, and move the winners to the switching list."""
    bids = 0
    for index in range(ready):
        bids = bid_for_vcs(s, s.heads[at(index)], bids)
    winners, end = match(s, bids), tile.switching_end
    for index in range(winners):
        bid = s.bid[at(index)]
        grant(s, bid.vc, bid.target)
        s.switching[at(end + index)] = bid.vc
    tile.switching_end = end + winners

    end = tile.first_entry
    for entry in range(tile.first_entry, tile.waiting_end):
        vc = s.waiting[at(end)] = s.waiting[at(entry)]
        end += s.vc[at(vc)].stage == WAITING
    tile.waiting_end = end
