"""Injection: a node sends its sources' packets into its router."""

from nocsim_kernels.core.buffer import can_send, claim_slot, release, reserve, with_credits
from nocsim_kernels.core.flow_control import own_lane
from nocsim_kernels.core.options import options_of
from nocsim_kernels.core.terminals import further_ports, port_turn, turn_keeper
from nocsim_kernels.link.gate import output_is_open
from nocsim_kernels.link.transmit import send_flit
from nocsim_kernels.nic.packetizer import (
    has_packet,
    next_packet,
    note_vc,
    refill,
    sources_of,
    take_packet,
)
from nocsim_kernels.nic.source_queue import has_queued, sent_by_rank
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import first_from, trailing_zeros, without_first
from nocsim_kernels.runtime.jit import arbiters_only, at, kernel, options_only, signed
from nocsim_kernels.runtime.machine import SCAN, scan_at_most
from nocsim_kernels.scheduling.reservation import barred_vcs
from nocsim_kernels.scheduling.slack import pass_on
from nocsim_kernels.state.network import NEVER, State
from nocsim_kernels.stats.packet_logs import note_departure


@kernel
def begin_packet(s: State, endpoint: Record, index: int, vc: int, now: int) -> None:
    note_vc(s, endpoint, index, vc)
    slot = claim_slot(s, vc)
    header = s.header[at(slot)]
    pass_on(s, slot, now - take_packet(s, endpoint, index, header, now))
    header.injected, s.source[at(index)].flits_left = now, header.flits
    reserve(s, vc)
    note_departure(s, vc, header, now)
    s.tally[at(header.traffic_class)].packets_injected += 1


@kernel
def try_to_begin(s: State, endpoint: Record, index: int, port: int, now: int) -> bool:
    """Begin the source's next packet, if it has one, on the next free VC with a credit."""
    source = s.source[at(index)]
    if not (s.sources_open and has_packet(s, endpoint, index, now)):
        return False
    vcs = own_lane(s, source.traffic_class, port, ~barred_vcs(s, source.traffic_class))
    vcs = with_credits(s, port, vcs, 1)
    if not vcs:
        return False
    keeper = s.source[at(turn_keeper(s, endpoint, index))]
    source.vc = first_from(vcs, keeper.turn)
    keeper.turn = source.vc + 1
    begin_packet(s, endpoint, index, port << s.vc_bits | source.vc, now)
    return True


@kernel
def try_to_send(s: State, endpoint: Record, index: int, port: int, now: int) -> bool:
    """Send the source's next flit if it can go."""
    source = s.source[at(index)]
    if source.flits_left == 0 and not try_to_begin(s, endpoint, index, port, now):
        return False
    vc = port << s.vc_bits | source.vc
    if not can_send(s, vc):
        return False
    send_flit(s, vc, now)
    s.tally[at(source.traffic_class)].flits_injected += 1
    source.flits_left -= 1
    if source.flits_left == 0:
        release(s, vc)
    return True


@kernel
def send_one(s: State, endpoint: Record, port: int, now: int) -> bool:
    """Send a flit if any can go. Within a level of priority, classes take turns flit by flit."""
    if not output_is_open(s, port << s.vc_bits, now):
        return False
    place, levels = endpoint.turn, class_levels(s, port)
    for level in range(levels):
        for _ in range(endpoint.sources):
            index, own = endpoint.first_source + place, place
            place = (place + 1) * (place + 1 < endpoint.sources)
            is_due = min(class_level(s, s.source[at(index)].traffic_class), levels - 1) == level
            if is_due and try_to_send(s, endpoint, index, port, now):
                holds = holds_switch(s, port) and s.source[at(index)].flits_left > 0
                endpoint.turn = own if holds else place
                return True
    return False


@kernel
def send(s: State, endpoint: Record, port: int, now: int) -> bool:
    """Send flits by one port of a node. Return whether it still has flits to send."""
    if not sent_by_rank(s, endpoint, port, now):
        for _ in range(s.rounds):
            if not send_one(s, endpoint, port, now):
                break
    busy = has_queued(s, port)
    for index in sources_of(endpoint):
        busy |= s.source[at(index)].flits_left > 0
    return busy


@kernel
def serve(s: State, number: int, port: int, now: int) -> int:
    """Create and send a node's packets. Return the next cycle in which it has anything to do."""
    endpoint, busy = s.endpoint[at(number)], False
    due = refill(s, endpoint, now) if s.sources_open else NEVER
    ports, turn = 1 + further_ports(s), port_turn(s, endpoint.node)
    for place in range(turn, turn + ports):
        busy |= send(s, s.endpoint[at(number + place % ports)], port + place % ports, now)
    if s.sources_open:
        for index in sources_of(endpoint):
            due = min(due, next_packet(s, index, endpoint.node))
    return due * (not busy)


@kernel
def inject(s: State, first_port: int, stop_port: int, now: int) -> None:
    first_node_port = len(s.port) - len(s.endpoint)
    for base in range(first_port, stop_port, SCAN):
        due = scan_at_most(s.due, base - first_node_port, stop_port - base, now)
        while due:
            port, due = base + trailing_zeros(due), without_first(due)
            s.due[at(port - first_node_port)] = serve(s, port - first_node_port, port, now)


@options_only(otherwise=False)
def holds_switch(s: State, port: int) -> bool:
    return bool(options_of(s, port << s.vc_bits).holds)


@arbiters_only(otherwise=1)
def class_levels(s: State, port: int) -> int:
    return signed(s.arbiters.kind[at(s.port[at(port)].kind)].class_levels)


@arbiters_only(otherwise=0)
def class_level(s: State, traffic_class: int) -> int:
    return signed(s.arbiters.class_level[at(traffic_class)])
