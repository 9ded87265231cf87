"""Stalls and occupancy: note who may move before the allocators run, and see who has not."""

from nocsim_kernels.core.buffer import port_of
from nocsim_kernels.core.clock import in_window, ticks
from nocsim_kernels.core.flow_control import is_paused
from nocsim_kernels.link.gate import output_is_open
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import (
    at,
    egress_queued_only,
    kernel,
    monitor_only,
    scheduled_only,
    signed,
)
from nocsim_kernels.scheduling.pifo import following
from nocsim_kernels.scheduling.queue import class_vc, open_vcs
from nocsim_kernels.state.messages import NONE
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
    """Add a work list's VCs to the first `count` stall candidates, and return the new count."""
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


@egress_queued_only(otherwise=0)
def note_queues(s: State, tile: Record, before: int, now: int) -> int:
    """Add the VCs that fill egress queues, and the packets in those. Return how many that is."""
    e = s.egress
    if not s.egress_queued:
        return 0
    count = note_vcs(s, e.storing, tile.first_entry, tile.storing_end, before, now)
    for port in range(tile.flits.first_port, tile.flits.stop_port):
        number = signed(e.queue[at(port)].first)
        while number != NONE:
            slot = e.slot[at(number)]
            s.monitor.port[at(port)].queued += slot.flits
            if slot.flits and slot.ready <= now and ticks(s, port << s.vc_bits, now):
                candidate, count = s.monitor.candidate[at(count)], count + 1
                candidate.number, candidate.is_slot, candidate.port = number, True, port
                candidate.flits_left, candidate.cause = (
                    slot.flits_left,
                    cause_in_queue(s, slot, now),
                )
            number = following(e.slot, number)
    return count - before


@kernel
def cause_in_queue(s: State, slot: Record, now: int) -> int:
    if slot.vc != NONE:
        return cause_with_vc(s, slot.vc, now)
    vc = class_vc(s, slot)
    if not port_of(s, vc).free_vcs & slot.permitted:
        return NO_CREDIT if is_paused(s, vc) else NO_VC
    if not open_vcs(s, slot):
        return NO_CREDIT
    return LOST_SWITCH if output_is_open(s, vc, now) else LINK_BUSY


@monitor_only(otherwise=0)
def note_candidates(s: State, tile: Record, now: int) -> int:
    if not (len(s.monitor.port) and in_window(s, now)):
        return 0
    count = note_vcs(s, s.waiting, tile.first_entry, tile.waiting_end, 0, now)
    count = note_vcs(s, s.switching, tile.first_entry, tile.switching_end, count, now)
    return count + note_queues(s, tile, count, now)


@egress_queued_only(otherwise=0)
def flits_left_in_slot(s: State, slot: int) -> int:
    return signed(s.egress.slot[at(slot)].flits_left)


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
