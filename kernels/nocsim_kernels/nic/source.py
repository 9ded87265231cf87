"""Sources: each node and class of traffic has a random process and a queue without bound.

The queue is only a count. One cursor runs along the process in real time and adds to it, and a
second, at the oldest packet, replays the same process as packets leave.
"""

from nocsim_kernels.core.random import (
    BURST,
    DESTINATION,
    LENGTH,
    PACKET_GAP,
    SHARE,
    SILENCE,
    draw,
    failures,
    stream_of,
)
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, messages_only, signed
from nocsim_kernels.state.network import NEVER, State

MADE, SENT = range(2)


@kernel
def draw_for_source(s: State, source: Record, node: int, cycle: int, purpose: int) -> int:
    return draw(s.seed, node, stream_of(s.routing, source.traffic_class), cycle, purpose)


@kernel
def gap(s: State, source: Record, node: int, cycle: int, purpose: int) -> int:
    """Draw the cycles from `cycle` to the next event, which are at least 1."""
    random = draw_for_source(s, source, node, cycle, purpose)
    return 1 + failures(s.geometric[at(source.process * 3 + purpose)], random)


@kernel
def advance(s: State, source: Record, cursor: Record, node: int) -> None:
    """Move to the next packet, or to the end of the burst if that comes first."""
    last = cursor.cycle
    if last == cursor.burst_end:
        start = last + gap(s, source, node, last, SILENCE)
        cursor.burst_end = start + gap(s, source, node, start, BURST)
        last = start - 1
    cycle = min(last + gap(s, source, node, last, PACKET_GAP), cursor.burst_end)
    cursor.cycle = cycle if cycle < s.process[at(source.process)].stop else NEVER


@kernel
def weighted_choice(s: State, first: int, count: int, random: int) -> int:
    """The first of a run of choices whose threshold the number does not exceed."""
    last = first + count - 1
    while first < last:
        middle = first + last >> 1
        if s.choice[at(middle)].threshold < random >> 31:
            first = middle + 1
        else:
            last = middle
    return first


@kernel
def draw_choice(s: State, source: Record, node: int, cycle: int) -> int:
    process = s.process[at(source.process)]
    random = draw_for_source(s, source, node, cycle, DESTINATION)
    if process.weighted:
        return weighted_choice(s, process.first_choice, process.choices, random)
    return signed(process.first_choice + random % process.choices)


@kernel
def choose_destination(s: State, source: Record, node: int, created: int) -> int:
    if source.destination >= 0:
        return signed(source.destination)
    return signed(s.choice[at(draw_choice(s, source, node, created))].value)


@kernel
def packet_length(s: State, source: Record, node: int, created: int) -> int:
    traffic = s.traffic_class[at(source.traffic_class)]
    if not traffic.lengths:
        return signed(traffic.packet_flits)
    random = draw_for_source(s, source, node, created, LENGTH)
    return signed(
        s.choice[at(weighted_choice(s, traffic.first_length, traffic.lengths, random))].value
    )


@messages_only(otherwise=True)
def is_made(s: State, source: Record, place: int, node: int) -> bool:
    """Whether a drawn packet is kept. A varying rate is drawn at its peak, and then thinned."""
    if not s.process[at(source.process)].varies:
        return True
    cycle = s.cursor[at(place)].cycle
    share = s.messages.share[at(draw_choice(s, source, node, cycle))]
    chance = (
        share.chance_after_send if s.messages.last_packet[at(place)] == cycle - 1 else share.chance
    )
    made = draw_for_source(s, source, node, cycle, SHARE) >> 32 < chance
    if not (made and share.on < cycle % share.period < share.off):
        return False
    s.messages.last_packet[at(place)] = cycle
    return True


@kernel
def is_packet(s: State, source: Record, place: int, node: int) -> bool:
    """Whether a cursor is at a packet. Ask once at each stop; the first is before the process."""
    cursor = s.cursor[at(place)]
    is_on = s.process[at(source.process)].start <= cursor.cycle < cursor.burst_end
    return is_on and is_made(s, source, place, node)


@messages_only()
def catch_up_with_shares(s: State, index: int) -> None:
    if len(s.messages.last_packet):
        s.messages.last_packet[at(index * 2 + SENT)] = s.messages.last_packet[at(index * 2 + MADE)]


@kernel
def catch_up(s: State, index: int) -> None:
    """Move the second cursor to the first, which spares an empty queue the replay."""
    s.cursor[at(index * 2 + SENT)] = s.cursor[at(index * 2 + MADE)]
    catch_up_with_shares(s, index)


@kernel
def create_packets(s: State, index: int, node: int, now: int) -> int:
    """Queue what the source has created by now. Return the cycle of its next event."""
    source, cursor = s.source[at(index)], s.cursor[at(index * 2 + MADE)]
    while cursor.cycle <= now:
        if is_packet(s, source, index * 2 + MADE, node):
            if not source.backlog:
                catch_up(s, index)
            source.backlog += 1
            tally = s.tally[at(source.traffic_class)]
            tally.packets_created += 1
            tally.flits_created += packet_length(s, source, node, cursor.cycle)
        advance(s, source, cursor, node)
    return signed(cursor.cycle)


@kernel
def oldest_packet(s: State, index: int, node: int) -> int:
    """Take the oldest packet from a source's queue, and return when it was created."""
    source, cursor = s.source[at(index)], s.cursor[at(index * 2 + SENT)]
    created = signed(cursor.cycle)
    source.backlog -= 1
    while source.backlog:
        advance(s, source, cursor, node)
        if is_packet(s, source, index * 2 + SENT, node):
            break
    return created
