"""Multi-hop bypass: a flit that wins the switch goes straight on through the next routers.

This is a second phase of the cycle, once every router has moved its own flits. A flit stops before
any port that those have used, so the stretches of two flits never overlap. For this phase, the tile
that a flit set out from owns the inputs and outputs on its stretch, wherever they are.

A flit passes a router as it would any other, but in no time. It needs a VC and a credit there,
so buffers and the proof against deadlock are as without bypass.
"""

from nocsim_kernels.core.buffer import across, front_slot, reserve, with_credits
from nocsim_kernels.link.signals import recall_flit
from nocsim_kernels.router.allocators.arbiter import distance
from nocsim_kernels.router.allocators.cut_through import credits_to_begin
from nocsim_kernels.router.allocators.yielding import vcs_worth_taking
from nocsim_kernels.router.input_queued.crossbar import traverse
from nocsim_kernels.router.route import route
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import first_from
from nocsim_kernels.runtime.jit import at, bypass_only, kernel, signed
from nocsim_kernels.state.bypass import NOT_STRAIGHT
from nocsim_kernels.state.network import GRANTED, IDLE, State


@kernel
def ahead_of(s: State, vc: int) -> int:
    return signed(s.bypass.ahead[at(vc >> s.vc_bits)])


@bypass_only()
def request_bypass(s: State, tile: Record, moves: int, now: int) -> None:
    """Note the ports that the flits at the front of `bid` use, and list those that may go on."""
    b = s.bypass
    for index in range(moves):
        vc = signed(s.bid[at(index)].vc)
        target = signed(s.vc[at(vc)].target)
        b.use[at(vc >> s.vc_bits)].input_at = b.use[at(target >> s.vc_bits)].output_at = now
        b.stopped[at(vc)] -= ahead_of(s, vc) != NOT_STRAIGHT
        if ahead_of(s, across(s, target)) != NOT_STRAIGHT:
            b.requests[at(tile.requests_end)] = target
            tile.requests_end += 1


@bypass_only()
def bypass_routers(s: State, tile: Record, now: int) -> None:
    """Take each flit that has set out from a tile in this cycle as far as it can go."""
    for entry in range(tile.first_entry, tile.requests_end):
        output_vc, hops = signed(s.bypass.requests[at(entry)]), 1
        vc = across(s, output_vc)
        while hops < s.bypass.most_hops and is_clear(s, vc, now) and finds_room(s, vc, now):
            recall_flit(s, output_vc, now)
            s.vc[at(vc)].flits, s.bid[0].vc = 1, vc
            traverse(s, 1, 0, now)
            output_vc, hops = signed(s.vc[at(vc)].target), hops + 1
            vc = across(s, output_vc)
        s.bypass.stopped[at(vc)] += ahead_of(s, vc) != NOT_STRAIGHT
        s.tally[0].bypasses += hops - 1
    tile.requests_end = tile.first_entry


@kernel
def is_clear(s: State, vc: int, now: int) -> bool:
    """Whether the switch is free straight across, and a flit would overtake none of its VC."""
    b, ahead = s.bypass, ahead_of(s, vc)
    if ahead == NOT_STRAIGHT or b.stopped[at(vc)]:
        return False
    return bool(b.use[at(vc >> s.vc_bits)].input_at != now and b.use[at(ahead)].output_at != now)


@kernel
def finds_room(s: State, vc: int, now: int) -> bool:
    """Whether a flit's route goes straight on, with a credit. If so, a head takes its VC."""
    sender, ahead = s.vc[at(vc)], ahead_of(s, vc)
    if sender.stage != IDLE:
        return bool(sender.target >> s.vc_bits == ahead and s.vc[at(sender.target)].credits > 0)
    header = s.header[at(front_slot(s, vc))]
    route(s, vc, header, now)
    if sender.target >> s.vc_bits != ahead:
        return False
    vcs = with_credits(s, ahead, sender.permitted, credits_to_begin(s, vc, header.flits))
    vcs = vcs_worth_taking(s, vc, vcs)
    if vcs:
        sender.target += first_from(vcs, distance(sender.in_turn, sender.target))
        sender.in_turn, sender.stage, sender.flits_left = sender.target + 1, GRANTED, header.flits
        reserve(s, sender.target)
    return vcs != 0
