"""Injection: a node sends its sources' packets into its router."""

from nocsim_kernels.bits import first_from, trailing_zeros, without_first
from nocsim_kernels.buffer import claim_slot, release, reserve, with_credits
from nocsim_kernels.gate import output_is_open
from nocsim_kernels.jit import at, kernel
from nocsim_kernels.layout import NEVER, Record, State
from nocsim_kernels.machine import SCAN, scan_at_most
from nocsim_kernels.scheduling.reservation import barred_vcs
from nocsim_kernels.scheduling.source_queue import has_queued, note_injection, sent_by_rank
from nocsim_kernels.source import create_packets, take_packet
from nocsim_kernels.telemetry.packets import note_departure
from nocsim_kernels.transmit import send_flit


@kernel
def begin_packet(s: State, index: int, node: int, vc: int, now: int) -> None:
    slot = claim_slot(s, vc)
    header = s.header[at(slot)]
    note_injection(s, slot, now - take_packet(s, index, node, header))
    header.injected, s.source[at(index)].flits_left = now, header.flits
    reserve(s, vc)
    note_departure(s, vc, header, now)
    s.tally[at(header.traffic_class)].packets_injected += 1


@kernel
def try_to_send(s: State, index: int, node: int, port: int, now: int) -> bool:
    """Send the source's next flit if it can go. A head takes the next free VC with a credit."""
    source = s.source[at(index)]
    if source.flits_left == 0:
        if not (source.backlog and s.sources_open):
            return False
        vcs = with_credits(s, port, ~barred_vcs(s, source.traffic_class), 1)
        if not vcs:
            return False
        source.vc = first_from(vcs, source.turn)
        source.turn = source.vc + 1
        begin_packet(s, index, node, port << s.vc_bits | source.vc, now)
    vc = port << s.vc_bits | source.vc
    if s.vc[at(vc)].credits == 0:
        return False
    send_flit(s, vc, now)
    s.tally[at(source.traffic_class)].flits_injected += 1
    source.flits_left -= 1
    if source.flits_left == 0:
        release(s, vc)
    return True


@kernel
def send_one(s: State, endpoint: Record, port: int, now: int) -> bool:
    """The node's classes take turns on its link, flit by flit."""
    if not output_is_open(s, port << s.vc_bits, now):
        return False
    place = endpoint.turn
    for _ in range(endpoint.sources):
        sent = try_to_send(s, endpoint.first_source + place, endpoint.node, port, now)
        place = (place + 1) * (place + 1 < endpoint.sources)
        if sent:
            endpoint.turn = place
            return True
    return False


@kernel
def serve(s: State, endpoint: Record, port: int, now: int) -> int:
    """Create and send. Return the next cycle in which there is anything to do."""
    sources, due = range(endpoint.first_source, endpoint.first_source + endpoint.sources), NEVER
    if s.sources_open:
        for index in sources:
            due = min(due, create_packets(s, index, endpoint.node, now))
    if not sent_by_rank(s, endpoint, port, now):
        for _ in range(s.rounds):
            if not send_one(s, endpoint, port, now):
                break
    for index in sources:
        source = s.source[at(index)]
        due *= (source.flits_left | source.backlog * s.sources_open) == 0
    return due * (not has_queued(s, port))


@kernel
def inject(s: State, tile: Record, now: int) -> None:
    first_node_port, ports = len(s.port) - len(s.endpoint), tile.node_flits
    for base in range(ports.first_port, ports.stop_port, SCAN):
        due = scan_at_most(s.due, base - first_node_port, ports.stop_port - base, now)
        while due:
            port, due = base + trailing_zeros(due), without_first(due)
            endpoint = at(port - first_node_port)
            s.due[endpoint] = serve(s, s.endpoint[endpoint], port, now)
