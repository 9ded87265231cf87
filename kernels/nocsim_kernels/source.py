"""Sources: each node and class of traffic has a random process and a queue without bound.

The queue is only a count. One cursor runs along the process in real time and adds to it, and a
second replays the same process as packets leave, to learn when each was created.
"""

from nocsim_kernels.bits import first_from
from nocsim_kernels.buffer import claim_slot, release, reserve, with_credits
from nocsim_kernels.gate import output_is_open
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import NEVER, Record, State
from nocsim_kernels.random import BURST, DESTINATION, PACKET_GAP, SILENCE, draw, failures
from nocsim_kernels.transmit import send_flit

MADE, SENT = range(2)


@kernel
def gap(s: State, node: int, traffic_class: int, cycle: int, purpose: int) -> int:
    """At least 1: the cycles from `cycle` to the next event."""
    random = draw(s.seed, node, traffic_class, cycle, purpose)
    return 1 + failures(s.geometric[at(traffic_class * 3 + purpose)], random)


@kernel
def advance(s: State, cursor: Record, node: int, traffic_class: int) -> None:
    """Move to the next packet, or to the end of the burst if that comes first."""
    last = cursor.cycle
    if last == cursor.burst_end:
        start = last + gap(s, node, traffic_class, last, SILENCE)
        cursor.burst_end = start + gap(s, node, traffic_class, start, BURST)
        last = start - 1
    cursor.cycle = min(last + gap(s, node, traffic_class, last, PACKET_GAP), cursor.burst_end)


@kernel
def is_packet(cursor: Record) -> bool:
    """A cursor starts at cycle -1, which holds no packet."""
    return bool(0 <= cursor.cycle < cursor.burst_end)


@kernel
def create_packets(s: State, index: int, node: int, now: int) -> int:
    """Queue what the source has created by now. Return the cycle of its next event."""
    source, cursor = s.source[at(index)], s.cursor[at(index * 2 + MADE)]
    while cursor.cycle <= now:
        if is_packet(cursor):
            source.backlog += 1
            flits = s.traffic_class[at(source.traffic_class)].packet_flits
            s.tally[at(source.traffic_class)].flits_created += flits
        advance(s, cursor, node, source.traffic_class)
    return signed(cursor.cycle)


@kernel
def choose_destination(s: State, source: Record, node: int, created: int) -> int:
    if source.destination >= 0:
        return signed(source.destination)
    traffic = s.traffic_class[at(source.traffic_class)]
    random = draw(s.seed, node, source.traffic_class, created, DESTINATION)
    place = traffic.first_choice
    if traffic.weighted:
        while s.choice[at(place)].threshold < random >> 31:
            place += 1
    else:
        place += random % traffic.choices
    return signed(s.choice[at(place)].node)


@kernel
def begin_packet(s: State, index: int, node: int, vc: int, now: int) -> None:
    source, cursor = s.source[at(index)], s.cursor[at(index * 2 + SENT)]
    while True:
        advance(s, cursor, node, source.traffic_class)
        if is_packet(cursor):
            break
    source.backlog -= 1
    source.flits_left = s.traffic_class[at(source.traffic_class)].packet_flits
    reserve(s, vc)
    header = s.header[at(claim_slot(s, vc))]
    header.destination = choose_destination(s, source, node, cursor.cycle)
    header.source, header.traffic_class = node, source.traffic_class
    header.created, header.injected = cursor.cycle, now
    header.flits, header.hops = source.flits_left, 0
    s.tally[at(source.traffic_class)].packets_injected += 1


@kernel
def try_to_send(s: State, index: int, node: int, port: int, now: int) -> bool:
    """Send the source's next flit if it can go. A head takes the next free VC with a credit."""
    source = s.source[at(index)]
    if source.flits_left == 0:
        vcs = with_credits(s, port, -1, 1) if source.backlog and s.sources_open else 0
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
    for _ in range(s.rounds):
        if not send_one(s, endpoint, port, now):
            break
    for index in sources:
        source = s.source[at(index)]
        due *= (source.flits_left | source.backlog * s.sources_open) == 0
    return due


@kernel
def inject(s: State, tile: Record, now: int) -> None:
    first_node_port, ports, count = len(s.port) - len(s.endpoint), tile.node_flits, 0
    for port in range(ports.first_port, ports.stop_port):
        s.arrivals[at(count)] = port
        count += s.due[at(port - first_node_port)] <= now
    for index in range(count):
        port = s.arrivals[at(index)]
        endpoint = at(port - first_node_port)
        s.due[endpoint] = serve(s, s.endpoint[endpoint], port, now)
