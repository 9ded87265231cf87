"""Sources: each node and class of traffic has a random process and a queue without bound.

The queue is only a count. One cursor runs along the process in real time and adds to it, and a
second replays the same process as packets leave, to learn when each was created.
"""

from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import Record, State
from nocsim_kernels.random import BURST, DESTINATION, PACKET_GAP, SILENCE, draw, failures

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
def take_packet(s: State, index: int, node: int, header: Record) -> int:
    """Fill a header with the oldest packet in the source's queue. Return when that was created."""
    source, cursor = s.source[at(index)], s.cursor[at(index * 2 + SENT)]
    while True:
        advance(s, cursor, node, source.traffic_class)
        if is_packet(cursor):
            break
    source.backlog -= 1
    header.destination = choose_destination(s, source, node, cursor.cycle)
    header.source, header.traffic_class, header.created = node, source.traffic_class, cursor.cycle
    header.flits, header.hops = s.traffic_class[at(source.traffic_class)].packet_flits, 0
    return signed(cursor.cycle)
