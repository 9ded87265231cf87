"""Stalls and occupancy: note who may move before the allocators run, and see who has not."""

from nocsim_kernels.core.buffer import port_of, with_credits
from nocsim_kernels.core.clock import in_window, ticks
from nocsim_kernels.link.gate import output_is_open
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, monitor_only, scheduled_only, signed
from nocsim_kernels.scheduling.queue import slot_at
from nocsim_kernels.state.monitor import LINK_BUSY, LOST_SWITCH, NO_CREDIT, NO_VC
from nocsim_kernels.state.network import STORING, WAITING, State


@kernel
def cause_with_vc(s: State, output_vc: int, now: int) -> int:
    if s.vc[at(output_vc)].credits == 0:
        return NO_CREDIT
    return LOST_SWITCH if output_is_open(s, output_vc, now) else LINK_BUSY


@scheduled_only(otherwise=0)
def queue_port(s: State, vc: int) -> int:
    return signed(s.schedule.descriptor[at(vc)].port)


@kernel
def note_vcs(s: State, entries: Array, first: int, stop: int, count: int, now: int) -> int:
    """Add those of a work list to the first `count` candidates, and return the new count."""
    for entry in range(first, stop):
        vc = entries[at(entry)]
        holder, port = s.vc[at(vc)], s.monitor.port[at(vc >> s.vc_bits)]
        port.buffered += holder.flits
        port.fullest = max(port.fullest, holder.flits)
        if holder.flits and not holder.wait and ticks(s, vc, now):
            candidate, count = s.monitor.candidate[at(count)], count + 1
            candidate.number, candidate.is_slot = vc, False
            candidate.stage, candidate.flits_left = holder.stage, holder.flits_left
            if holder.stage == WAITING:
                candidate.cause = NO_VC
            elif holder.stage == STORING:
                candidate.cause, candidate.port = LOST_SWITCH, queue_port(s, vc)
            else:
                candidate.cause = cause_with_vc(s, holder.target, now)
    return count


@scheduled_only(otherwise=0)
def note_queues(s: State, tile: Record, before: int, now: int) -> int:
    """Add the VCs that fill output queues, and the packets in those. Return how many that is."""
    q = s.schedule
    if not q.output_queues:
        return 0
    count = note_vcs(s, q.storing, tile.first_entry, tile.storing_end, before, now)
    for port in range(tile.flits.first_port, tile.flits.stop_port):
        queue = q.queue[at(port)]
        for position in range(queue.size):
            slot = slot_at(q, queue, position)
            s.monitor.port[at(port)].queued += slot.flits
            if slot.flits and ticks(s, port << s.vc_bits, now):
                candidate, count = s.monitor.candidate[at(count)], count + 1
                candidate.number = q.order[at(queue.first_slot + position)]
                candidate.is_slot, candidate.port = True, port
                candidate.flits_left = slot.flits_left
                candidate.cause = cause_in_queue(s, port, slot, now)
    return count - before


@kernel
def cause_in_queue(s: State, port: int, slot: Record, now: int) -> int:
    if slot.vc >= 0:
        return cause_with_vc(s, slot.vc, now)
    if not port_of(s, port << s.vc_bits).free_vcs & slot.permitted:
        return NO_VC
    if not with_credits(s, port, slot.permitted, 1):
        return NO_CREDIT
    return LOST_SWITCH if output_is_open(s, port << s.vc_bits, now) else LINK_BUSY


@monitor_only(otherwise=0)
def note_candidates(s: State, tile: Record, now: int) -> int:
    if not (len(s.monitor.port) and in_window(s, now)):
        return 0
    count = note_vcs(s, s.waiting, tile.first_entry, tile.waiting_end, 0, now)
    count = note_vcs(s, s.switching, tile.first_entry, tile.switching_end, count, now)
    return count + note_queues(s, tile, count, now)


@scheduled_only(otherwise=0)
def flits_left_in_slot(s: State, slot: int) -> int:
    return signed(s.schedule.slot[at(slot)].flits_left)


@monitor_only()
def count_stalls(s: State, candidates: int) -> None:
    for index in range(candidates):
        candidate = s.monitor.candidate[at(index)]
        if candidate.is_slot:
            stalled = flits_left_in_slot(s, candidate.number) == candidate.flits_left
        else:
            holder = s.vc[at(candidate.number)]
            stalled = holder.stage == candidate.stage and holder.flits_left == candidate.flits_left
            if holder.stage != STORING:  # a head that adapts has chosen its port by now
                candidate.port = holder.target >> s.vc_bits
        if stalled:
            s.monitor.port[at(candidate.port)].stalls[at(candidate.cause)] += 1
