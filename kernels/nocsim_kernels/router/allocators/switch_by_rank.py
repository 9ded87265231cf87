"""Switch allocation by rank: at an output with a scheduler, only the best descriptor bids."""

from nocsim_kernels.core.buffer import has_credit
from nocsim_kernels.link.gate import gates_are_open
from nocsim_kernels.router.allocators.arbiter import enter, input_arbiter
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only
from nocsim_kernels.scheduling.descriptors import precedes, serve_flit, serve_head
from nocsim_kernels.scheduling.slack import hand_on
from nocsim_kernels.state.network import NEVER, State


@kernel
def queue_of(s: State, vc: int) -> Record:
    """The scheduler's queue at the output port that an input VC requests."""
    return s.schedule.queue[at(s.vc[at(vc)].target >> s.vc_bits)]


@kernel
def nominate(s: State, vc: int) -> None:
    q, queue = s.schedule, queue_of(s, vc)
    other = vc if queue.favourite < 0 else queue.favourite
    queue.favourite = vc if precedes(q, q.descriptor[at(vc)], q.descriptor[at(other)]) else other


@scheduled_only()
def find_favourites(s: State, contenders: int, speculating: int, now: int) -> None:
    for index in range(contenders):
        vc = s.contenders[at(index)]
        can_send = index >= speculating or has_credit(s, s.vc[at(vc)])
        if queue_of(s, vc).scheduler >= 0 and can_send and gates_are_open(s, vc, now):
            nominate(s, vc)
    if s.schedule.ranks_compare:
        keep_best_of_each_input(s, contenders)


@kernel
def keep_best_of_each_input(s: State, contenders: int) -> None:
    favourites = 0
    for index in range(contenders):
        vc = s.heads[at(favourites)] = s.contenders[at(index)]
        favourites += queue_of(s, vc).favourite == vc
    for vc in s.heads[:favourites]:
        enter(s, input_arbiter(s, vc >> s.vc_bits), s.schedule.descriptor[at(vc)].rank)
    for vc in s.heads[:favourites]:
        if s.schedule.descriptor[at(vc)].rank > s.best[at(input_arbiter(s, vc >> s.vc_bits))]:
            queue_of(s, vc).favourite = -1
    for vc in s.heads[:favourites]:
        s.best[at(input_arbiter(s, vc >> s.vc_bits))] = NEVER


@scheduled_only(otherwise=False)
def is_outranked(s: State, vc: int) -> bool:
    """Whether a better descriptor wants the VC's output. Ask once: the best one clears the port."""
    queue = queue_of(s, vc)
    outranked = (queue.favourite != vc) & (queue.scheduler >= 0)
    queue.favourite |= outranked - 1
    return bool(outranked)


@scheduled_only()
def note_head(s: State, vc: int, header_slot: int) -> None:
    hand_on(s, vc, header_slot)
    if queue_of(s, vc).scheduler >= 0:
        serve_head(s.schedule, s.schedule.descriptor[at(vc)])


@scheduled_only()
def note_flit(s: State, vc: int) -> None:
    if s.schedule.trees and queue_of(s, vc).scheduler >= 0:
        serve_flit(s.schedule, s.schedule.descriptor[at(vc)], s.vc[at(vc)].flits_left == 0)
