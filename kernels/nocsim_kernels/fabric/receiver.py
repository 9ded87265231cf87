"""The receiving end of a flow. What it owes a sender piles up into one packet of feedback."""

from nocsim_kernels.fabric.flows import receipt_of, rules_for, station_of
from nocsim_kernels.fabric.hpcc import copy_stamps
from nocsim_kernels.fabric.layout import ACKNOWLEDGES, CONGESTED, GO_BACK, GRANTS
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import NEVER, Record, State
from nocsim_kernels.messages.dependencies import wake
from nocsim_kernels.messages.layout import NONE


@kernel
def owe(s: State, node: int, number: int, signals: int, now: int) -> None:
    receipt, station = receipt_of(s, number), station_of(s, node, s.fabric.feedback_class)
    if not receipt.owed:
        receipt.next_owed = NONE
        if station.first == NONE:
            station.first, station.due = number, now
        else:
            receipt_of(s, station.last).next_owed = number
        station.last = number
        wake(s, node, now)
    receipt.owed |= signals


@kernel
def send_feedback(s: State, node: int, header: Record, now: int) -> int:
    traffic_class = s.fabric.feedback_class
    station, tally = station_of(s, node, traffic_class), s.tally[at(traffic_class)]
    number, receipt = signed(station.first), receipt_of(s, station.first)
    station.first, station.due = receipt.next_owed, NEVER if receipt.next_owed == NONE else now
    header.message, header.destination = number, s.post.message[at(number)].source
    header.signals, receipt.owed = receipt.owed, 0
    header.sequence, header.allowed = receipt.received, receipt.granted
    header.flits = s.traffic_class[at(traffic_class)].packet_flits
    copy_stamps(receipt, header)
    tally.packets_created += 1
    tally.flits_created += header.flits
    return now


@kernel
def shortest_after(s: State, station: Record, least: int) -> int:
    """Among the incoming flows, the next by flits to come and then by number, as one key."""
    number, before, best = signed(station.first_incoming), signed(NONE), NEVER
    while number != NONE:
        receipt = receipt_of(s, number)
        to_come = signed(s.post.message[at(number)].flits - receipt.received)
        if to_come:
            before, key = number, to_come << 31 | number
            best = key if least < key < best else best
        elif before == NONE:
            station.first_incoming = receipt.next_incoming
        else:
            receipt_of(s, before).next_incoming = receipt.next_incoming
        number = signed(receipt.next_incoming)
    return best


@kernel
def grant(s: State, own: Record, header: Record, now: int) -> None:
    """Keep a window open for each of the flows that are nearest their end."""
    node, receipt = signed(header.destination), receipt_of(s, header.message)
    station, key = station_of(s, node, header.traffic_class), 0
    if not receipt.begun:
        receipt.begun, receipt.granted = True, own.window_flits
        receipt.next_incoming, station.first_incoming = station.first_incoming, header.message
    for _ in range(own.overcommit):
        key = shortest_after(s, station, key)
        if key == NEVER:
            return
        number = key & (1 << 31) - 1
        favoured = receipt_of(s, number)
        granted = min(favoured.received + own.window_flits, s.post.message[at(number)].flits)
        if granted > favoured.granted:
            favoured.granted = granted
            owe(s, node, number, ACKNOWLEDGES, now)


@kernel
def take_data(s: State, header: Record, now: int) -> bool:
    """Return whether it counts. Under go-back-N only the next in order does."""
    number = signed(header.message)
    own, receipt = rules_for(s, number), receipt_of(s, number)
    counts = not own.timeout_cycles or header.sequence == receipt.received
    signals = ACKNOWLEDGES * own.acknowledges
    if counts:
        header_flits = s.post.traffic_class[at(header.traffic_class)].header_flits
        receipt.received += header.flits - header_flits
        receipt.complained = False
    elif header.sequence > receipt.received and not receipt.complained:
        signals, receipt.complained = GO_BACK, True
    if header.signals & CONGESTED and now >= receipt.notify_at:
        signals, receipt.notify_at = signals | CONGESTED, now + own.notify_cycles
    copy_stamps(header, receipt)
    if signals:
        owe(s, signed(header.destination), number, signals, now)
    if own.scheme == GRANTS:
        grant(s, own, header, now)
    return bool(counts)
