"""Out of a shared-buffer switch: each VC is a queue, and the lowest that can send does so."""

from nocsim_kernels.core.buffer import claim_slot, kind_of, port_of, release, reserve, within_port
from nocsim_kernels.core.clock import in_window
from nocsim_kernels.link.gate import output_is_open
from nocsim_kernels.link.transmit import send_flit
from nocsim_kernels.nic.congestion.dcqcn import mark, marking_chance
from nocsim_kernels.nic.congestion.hpcc import stamp
from nocsim_kernels.router.egress_queued.pauses import discharge, switch_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, fabric_only, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State
from nocsim_kernels.stats.packet_logs import note_departure


@kernel
def can_send(s: State, vc: int, now: int) -> bool:
    """A head waits for the credits of its whole packet, or for all if there are fewer."""
    number, port, credits = s.fabric.queue[at(vc)].first, port_of(s, vc), s.vc[at(vc)].credits
    if number == NONE:
        return False
    slot = s.fabric.slot[at(number)]
    if slot.flits_left < s.fabric.header[at(number)].flits:
        return bool(slot.flits > 0 and credits > 0)
    has_room = credits >= slot.flits_left or credits == kind_of(s, port).peer_depth
    return bool(slot.ready <= now and port.free_vcs >> within_port(s, vc) & 1 and has_room)


@kernel
def send_head(s: State, vc: int, number: int, now: int) -> None:
    place = at(claim_slot(s, vc))
    s.header[place] = s.fabric.header[at(number)]
    header, port = s.header[place], vc >> s.vc_bits
    header.hops += kind_of(s, port_of(s, vc)).hop
    own = s.transport.traffic_class[at(header.traffic_class)]
    if own.marks:
        behind = signed(s.fabric.queue[at(vc)].flits) - signed(header.flits)
        chance = marking_chance(own, kind_of(s, port_of(s, vc)).output_time, behind)
        mark(s.routing, header, port, chance, now)
    if own.stamps:
        behind = signed(s.fabric.port[at(port)].queued) - signed(header.flits)
        stamp(header, port, s.port[at(port)], behind, now)
    reserve(s, vc)
    note_departure(s, vc, header, now)


@kernel
def send_from(s: State, vc: int, now: int) -> None:
    f, queue = s.fabric, s.fabric.queue[at(vc)]
    number, slot = signed(queue.first), f.slot[at(queue.first)]
    if slot.flits_left == f.header[at(number)].flits:
        send_head(s, vc, number, now)
    send_flit(s, vc, now)
    slot.flits -= 1
    slot.flits_left -= 1
    queue.flits -= 1
    f.port[at(vc >> s.vc_bits)].queued -= 1
    discharge(s, signed(slot.inlet), now)
    if slot.flits_left == 0:
        release(s, vc)
        switch = switch_of(s, vc)
        queue.first, slot.next, switch.spare = slot.next, switch.spare, number


@kernel
def serve_output(s: State, port: int, now: int) -> None:
    vc, turns = port << s.vc_bits, signed(kind_of(s, s.port[at(port)]).rounds)
    while turns and vc >> s.vc_bits == port and output_is_open(s, vc, now):
        if can_send(s, vc, now):
            send_from(s, vc, now)
            turns -= 1
        else:
            vc += 1


@fabric_only()
def send_from_switches(s: State, tile: Record, now: int) -> None:
    if not len(s.fabric.switch):
        return
    for port in range(tile.flits.first_port, tile.flits.stop_port):
        own = s.fabric.port[at(port)]
        if own.queued:
            serve_output(s, signed(port), now)
            if in_window(s, now):
                own.queue_sum += own.queued
                own.queue_max = max(own.queue_max, own.queued)
