"""Switch allocation: match input ports to output ports, one flit for each pair."""

from nocsim_kernels.arbiter import (
    distance,
    input_arbiter,
    match,
    output_arbiter,
    visit_first,
    visit_second,
)
from nocsim_kernels.buffer import has_credit, kind_of, port_of, with_credits
from nocsim_kernels.clock import ticks
from nocsim_kernels.gate import gates_are_open
from nocsim_kernels.jit import at, full_only, kernel
from nocsim_kernels.layout import NEVER, Record, State
from nocsim_kernels.scheduling.switching import find_favourites, is_outranked


@kernel
def speculating_heads(s: State, ready: int) -> int:
    """List in `contenders` those of the ready `heads` for which some free VC has a credit."""
    count = 0
    for index in range(ready if s.speculative else 0):
        vc = s.contenders[at(count)] = s.heads[at(index)]
        head = s.vc[at(vc)]
        hopeful = with_credits(s, head.target >> s.vc_bits, head.permitted, 1) != 0
        count += hopeful & kind_of(s, port_of(s, vc)).speculative
    return count


@kernel
def ready_flits(s: State, tile: Record, count: int, now: int) -> int:
    """Add to the first `count` of `contenders` the switching VCs that can send in this cycle."""
    for entry in range(tile.first_entry, tile.switching_end):
        vc = s.contenders[at(count)] = s.switching[at(entry)]
        sender = s.vc[at(vc)]
        wait, awake = sender.wait, ticks(s, vc, now)
        sender.wait = wait - ((wait > 0) & awake)
        count += (wait == 0) & awake & has_credit(s, sender)
    return count


@full_only(otherwise=0)
def still_ready(s: State, first: int, stop: int, rounds_done: int) -> int:
    """Keep the `contenders` that may try again in the same cycle, through a wide port."""
    count = 0
    for index in range(first, stop if rounds_done < s.rounds else first):
        vc = s.contenders[at(count)] = s.contenders[at(index)]
        sender = s.vc[at(vc)]
        kinds = kind_of(s, port_of(s, vc)), kind_of(s, port_of(s, sender.target))
        wide = max(kinds[0].rounds, kinds[1].rounds) > rounds_done
        count += wide & (sender.flits > 0) & (sender.wait == 0) & has_credit(s, sender)
    return count


@kernel
def bid_for_switch(s: State, bid: Record, vc: int, speculative: bool) -> None:
    """Arbiters rotate over ports. Between VCs that want the same one, the input's VC turn rules."""
    bid.vc, bid.target = vc, s.vc[at(vc)].target
    source, target = vc >> s.vc_bits, bid.target >> s.vc_bits
    port = s.port[at(source)]
    among_outputs = distance(target, port.in_turn)
    among_inputs = distance(source, s.port[at(target)].out_turn)
    among_vcs = distance(vc, port.vc_turn)
    hopeless = NEVER * is_outranked(s, vc)
    if kind_of(s, port).islip_switch:
        key = among_inputs << 17 | speculative << 16 | among_vcs
        visit_first(s, bid, output_arbiter(s, target), max(key, hopeless))
        visit_second(bid, input_arbiter(s, source), among_outputs)
    else:
        key = speculative << 32 | among_outputs << 16 | among_vcs
        visit_first(s, bid, input_arbiter(s, source), max(key, hopeless))
        visit_second(bid, output_arbiter(s, target), speculative << 16 | among_inputs)


@kernel
def allocate_switch(s: State, contenders: int, speculating: int, now: int) -> int:
    """Leave at the front of `bid` the flits that cross the switch, and count them.

    The first `speculating` contenders are heads that bid before they knew of their VC. If they got
    none, or one with no credit, their grant is wasted, though it moves the turns.
    """
    bids = 0
    find_favourites(s, contenders, speculating, now)
    for index in range(contenders):
        vc = s.contenders[at(index)]
        if gates_are_open(s, vc, now):
            bid_for_switch(s, s.bid[at(bids)], vc, index < speculating)
            bids += 1

    moves = 0
    for index in range(match(s, bids)):
        vc, target = s.bid[at(index)].vc, s.bid[at(index)].target
        port = port_of(s, vc)
        port.in_turn, port.vc_turn = (target >> s.vc_bits) + 1, vc + 1
        port_of(s, target).out_turn = (vc >> s.vc_bits) + 1
        s.bid[at(moves)].vc = vc
        moves += speculating == 0 or has_credit(s, s.vc[at(vc)])
    return moves
