"""Ranking heads at their inputs, and giving them VCs or places in output queues by rank."""

from nocsim_kernels.core.buffer import front_slot, sort_arrivals
from nocsim_kernels.router.allocators.switch_by_rank import nominate, queue_of
from nocsim_kernels.router.allocators.vc_allocator import free_vcs, grant
from nocsim_kernels.router.egress_queued.output_queue import has_room, take_place
from nocsim_kernels.router.route import adapts
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import without_first
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.runtime.machine import prefetch
from nocsim_kernels.scheduling.descriptors import is_released, issue, precedes, state_word, withdraw
from nocsim_kernels.scheduling.queue import is_output_queued
from nocsim_kernels.scheduling.slack import cycles_lost
from nocsim_kernels.state.network import WAITING, State


@kernel
def rank_for_target(s: State, vc: int, now: int) -> None:
    q, header = s.schedule, at(front_slot(s, vc))
    descriptor, port = q.descriptor[at(vc)], s.vc[at(vc)].target >> s.vc_bits
    descriptor.port, descriptor.ranked_at = port, now
    if q.queue[at(port)].scheduler >= 0:
        issue(s, descriptor, port, s.header[header], cycles_lost(s, vc, now), now)


@scheduled_only()
def rank_heads(s: State, heads: int, now: int) -> None:
    """Rank the first `heads` of `arrivals`, in the order of their VCs."""
    q = s.schedule
    sort_arrivals(s, heads)
    for index in range(heads):
        vc = s.arrivals[at(index)]
        queue = queue_of(s, vc)
        prefetch(q.descriptor, vc)
        if queue.scheduler >= 0:
            prefetch(q.tenant, queue.first_tenant)
            prefetch(q.flow_state, state_word(q, queue, s.header[at(front_slot(s, vc))]))
    for index in range(heads):
        rank_head(s, s.arrivals[at(index)], now)


@kernel
def rank_head(s: State, vc: int, now: int) -> None:
    """Rank a head at its output. An adaptive head is ranked later, by `follow_target`."""
    q, queue = s.schedule, queue_of(s, vc)
    descriptor = q.descriptor[at(vc)]
    if adapts(s):
        descriptor.port, descriptor.ranked_at = -1, now
        return
    rank_for_target(s, vc, now)
    if queue.scheduler >= 0 and not is_output_queued(s, vc):
        other = queue.newcomer
        being_routed = waits_for(s, other, descriptor.port) & (s.vc[at(other)].wait > 0)
        stays = being_routed and not precedes(q, descriptor, q.descriptor[at(other)])
        queue.newcomer = other if stays else vc


@kernel
def waits_for(s: State, vc: int, port: int) -> bool:
    return bool((s.schedule.descriptor[at(vc)].port == port) & (s.vc[at(vc)].stage == WAITING))


@kernel
def follow_target(s: State, vc: int) -> None:
    """Rank an adapting head anew for each port that it asks for, as of when it arrived."""
    q = s.schedule
    descriptor = q.descriptor[at(vc)]
    if descriptor.port != s.vc[at(vc)].target >> s.vc_bits:
        if descriptor.port >= 0 and q.queue[at(descriptor.port)].scheduler >= 0:
            withdraw(q, descriptor, s.header[at(front_slot(s, vc))])
        rank_for_target(s, vc, descriptor.ranked_at)


@kernel
def is_takeable(s: State, vc: int) -> bool:
    head = s.vc[at(vc)]
    return has_room(s, head) if is_output_queued(s, vc) else free_vcs(s, head) != 0


@kernel
def gives_way(s: State, vc: int, now: int) -> bool:
    """Whether a head leaves a port's last free VC to a better one that is still being routed.

    A tail frees its VC before the head behind it can ask for one. Without this a flow would lose
    each VC that it frees to whoever waits, however far that one is ahead of its share.
    """
    q, queue, vcs = s.schedule, queue_of(s, vc), free_vcs(s, s.vc[at(vc)])
    if is_output_queued(s, vc) or adapts(s) or without_first(vcs):
        return False
    descriptor, other = q.descriptor[at(vc)], queue.newcomer
    if not (waits_for(s, other, descriptor.port) and free_vcs(s, s.vc[at(other)]) == vcs):
        return False
    return precedes(q, q.descriptor[at(other)], descriptor) and is_released(
        q, q.descriptor[at(other)], now
    )


@kernel
def roomiest_vc(s: State, head: Record) -> int:
    """The free, permitted output VC with the most credits; between equals, the lowest."""
    vcs, best = free_vcs(s, head), 0
    for v in range(1 << s.vc_bits):
        best = max(best, (vcs >> v & 1) * (s.vc[at(head.target + v)].credits << 5 | 31 - v))
    return signed(head.target + 31 - (best & 31))


@kernel
def serve_favourites(s: State, tile: Record, rivals: int, now: int) -> int:
    """Serve the best of `tails` at each port. Keep and count those that may still be served."""
    for index in range(rivals):
        nominate(s, s.tails[at(index)])
    losers = 0
    for index in range(rivals):
        vc = s.tails[at(index)]
        queue = queue_of(s, vc)
        if queue.favourite != vc:
            s.tails[at(losers)] = vc
            losers += 1
            continue
        queue.favourite = -1
        if is_output_queued(s, vc):
            take_place(s, tile, vc)
        else:
            grant(s, vc, roomiest_vc(s, s.vc[at(vc)]), True)
            s.switching[at(tile.switching_end)] = vc
            tile.switching_end += 1
    rivals = 0
    for index in range(losers):
        vc = s.tails[at(rivals)] = s.tails[at(index)]
        rivals += is_takeable(s, vc) and not gives_way(s, vc, now)
    return rivals


@scheduled_only(otherwise=0)
def allocate_by_rank(s: State, tile: Record, ready: int, now: int) -> int:
    """Allocate to the ready `heads` whose port has a scheduler. Remove them, and count them."""
    q, others, rivals = s.schedule, 0, 0
    for index in range(ready):
        vc = s.heads[at(index)]
        takeable = is_takeable(s, vc)
        if takeable:
            follow_target(s, vc)
        if queue_of(s, vc).scheduler < 0:
            s.heads[at(others)] = vc
            others += 1
        elif takeable and (is_output_queued(s, vc) or is_released(q, q.descriptor[at(vc)], now)):
            s.tails[at(rivals)] = vc
            rivals += not gives_way(s, vc, now)
    while rivals:
        rivals = serve_favourites(s, tile, rivals, now)
    return ready - others
