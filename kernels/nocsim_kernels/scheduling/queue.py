"""A port that holds whole packets in a PIFO, and sends from it: a node's, or an output queue."""

from nocsim_kernels.core.buffer import claim_slot, kind_of, release, reserve, with_credits
from nocsim_kernels.core.clock import in_window
from nocsim_kernels.link.gate import output_is_open
from nocsim_kernels.link.transmit import send_flit
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import first_from
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.runtime.machine import add
from nocsim_kernels.scheduling.approximations import choose_bank
from nocsim_kernels.scheduling.descriptors import is_released, precedes, serve_flit, serve_head
from nocsim_kernels.scheduling.pifo import next_free, push, remove
from nocsim_kernels.scheduling.slack import pass_on
from nocsim_kernels.state.network import State
from nocsim_kernels.state.scheduling import IDEAL, STRICT_BANKS, Schedule
from nocsim_kernels.stats.histogram import bucket
from nocsim_kernels.stats.packet_logs import note_departure


@scheduled_only(otherwise=False)
def is_output_queued(s: State, vc: int) -> bool:
    """Whether this VC's router is."""
    return bool(s.schedule.output_queues and s.schedule.queue[at(vc >> s.vc_bits)].capacity > 0)


@scheduled_only(otherwise=0)
def free_slots(s: State, port: int) -> int:
    queue = s.schedule.queue[at(port)]
    return max(signed(queue.capacity - queue.size), 0)


@kernel
def slot_at(q: Schedule, queue: Record, position: int) -> Record:
    return q.slot[at(q.order[at(queue.first_slot + position)])]


@kernel
def enqueue(q: Schedule, queue: Record) -> None:
    """Push the next free slot, whose descriptor and header are filled in."""
    slot, scheduler = q.slot[at(next_free(queue, q.order))], q.scheduler[at(queue.scheduler)]
    slot.vc, slot.flits_left = -1, slot.header.flits
    if scheduler.structure != IDEAL:
        counters = q.counter[at(queue.first_counter) :]
        slot.bank = choose_bank(counters, scheduler, slot.descriptor.rank, queue.pushes)
    queue.pushes += 1
    push(queue, q.order, q.slot)


@kernel
def can_begin(q: Schedule, slot: Record, open_vcs: int, now: int) -> bool:
    ready = slot.vc < 0 and slot.flits > 0 and slot.permitted & open_vcs != 0
    return ready and is_released(q, slot.descriptor, now)


@kernel
def goes_first(q: Schedule, queue: Record, slot: Record, other: Record) -> bool:
    """Whether a packet leaves before another that stands ahead of it in the ideal order."""
    scheduler = q.scheduler[at(queue.scheduler)]
    if scheduler.structure == IDEAL:
        return precedes(q, slot.descriptor, other.descriptor)
    if (slot.vc >= 0) != (other.vc >= 0):  # a packet that has left its bank is finished first
        return bool(slot.vc >= 0)
    if scheduler.structure == STRICT_BANKS:
        earlier = slot.bank == other.bank and slot.descriptor.number < other.descriptor.number
        return bool(slot.bank < other.bank or earlier)
    turn, banks = queue.bank_turn, scheduler.banks
    return bool((slot.bank - turn) % banks < (other.bank - turn) % banks)


@kernel
def pick(s: State, queue: Record, open_vcs: int, now: int) -> int:
    """The position of the packet that sends next, of those that can; or -1."""
    q, chosen = s.schedule, -1
    scheduler = q.scheduler[at(queue.scheduler)]
    for position in range(queue.size):
        slot = slot_at(q, queue, position)
        going_on = slot.vc >= 0 and slot.flits > 0 and s.vc[at(slot.vc)].credits > 0
        if going_on or can_begin(q, slot, open_vcs, now):
            if scheduler.structure == IDEAL and scheduler.tenants == 1:
                return position
            if chosen < 0 or goes_first(q, queue, slot, slot_at(q, queue, chosen)):
                chosen = position
    return chosen


@kernel
def count_error(q: Schedule, queue: Record, position: int, open_vcs: int, now: int) -> None:
    """Count the packets that an ideal queue would have sent before this one."""
    rank, errors, ahead, inverted = (
        slot_at(q, queue, position).descriptor.rank,
        q.errors[0],
        0,
        False,
    )
    for earlier in range(position):
        slot = slot_at(q, queue, earlier)
        if can_begin(q, slot, open_vcs, now):
            ahead += 1
            inverted |= slot.descriptor.rank < rank
    errors.inversions += inverted
    errors.rank_error_sum += ahead
    errors.rank_error_max = max(errors.rank_error_max, ahead)
    add(q.error_histogram, bucket(ahead), 1)


@kernel
def send_head(s: State, port: int, slot: Record, open_vcs: int, now: int) -> None:
    q, kind = s.schedule, kind_of(s, s.port[at(port)])
    queue = q.queue[at(port)]
    v = first_from(open_vcs & slot.permitted, queue.vc_turn)
    slot.vc, queue.vc_turn, queue.bank_turn = port << s.vc_bits | v, v + 1, slot.bank + 1
    reserve(s, slot.vc)
    serve_head(q, slot.descriptor)
    slot.header.hops += kind.hop
    if slot.source >= 0:
        slot.header.injected = now
        slot.waited += now - slot.descriptor.ranked_at
        s.tally[at(slot.header.traffic_class)].packets_injected += 1
    place = claim_slot(s, slot.vc)
    s.header[at(place)] = slot.header
    pass_on(s, place, slot.waited)


@kernel
def send_from_queue(s: State, port: int, may_begin: bool, now: int) -> None:
    q = s.schedule
    queue = q.queue[at(port)]
    for _ in range(s.rounds):
        if not output_is_open(s, port << s.vc_bits, now):
            return
        open_vcs = with_credits(s, port, -1, 1) if may_begin else 0
        position = pick(s, queue, open_vcs, now)
        if position < 0:
            return
        slot = slot_at(q, queue, position)
        if slot.vc < 0:
            if q.scheduler[at(queue.scheduler)].structure != IDEAL and in_window(s, now):
                count_error(q, queue, position, open_vcs, now)
            send_head(s, port, slot, open_vcs, now)
        send_flit(s, slot.vc, now)
        slot.flits -= 1
        if slot.flits_left == slot.header.flits:
            note_departure(s, slot.vc, slot.header, now)
        slot.flits_left -= 1
        serve_flit(q, slot.descriptor, slot.flits_left == 0)
        if slot.source >= 0:
            s.tally[at(slot.header.traffic_class)].flits_injected += 1
            q.queued[at(slot.source)] -= slot.flits_left == 0
        if slot.flits_left == 0:
            release(s, slot.vc)
            queue.classes_held &= ~slot.spare
            remove(queue, q.order, position)
