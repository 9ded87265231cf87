"""The receiving end of a flow. What it owes a sender piles up into one packet of feedback."""

from nocsim_kernels.nic.congestion.dcqcn import gives_notice
from nocsim_kernels.nic.congestion.hpcc import copy_stamps
from nocsim_kernels.nic.messages.dependencies import wake
from nocsim_kernels.nic.transport.flows import flow_of, receipt_of, rules_for, station_of, window_of
from nocsim_kernels.nic.transport.selective import report_arrivals, take_any_order
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER, State
from nocsim_kernels.state.transport import (
    ACKNOWLEDGES,
    CONGESTED,
    GO_BACK,
    GO_BACK_N,
    GRANTS,
    SELECTIVE,
)


@kernel
def owe(s: State, node: int, number: int, signals: int, now: int) -> None:
    receipt, station = receipt_of(s, number), station_of(s, node, s.transport.feedback_class)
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
    traffic_class = s.transport.feedback_class
    station, tally = station_of(s, node, traffic_class), s.tally[at(traffic_class)]
    number, receipt = signed(station.first), receipt_of(s, station.first)
    station.first, station.due = receipt.next_owed, NEVER if receipt.next_owed == NONE else now
    message, own = s.messages.message[at(number)], rules_for(s, number)
    header.message, header.destination, header.made = number, message.source, now
    if own.recovery == SELECTIVE:
        report_arrivals(own, station_of(s, node, message.traffic_class), receipt, header, now)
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
        to_come = signed(s.messages.message[at(number)].flits - receipt.received)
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
        receipt.begun, receipt.granted = True, window_of(s, header.message)
        receipt.next_incoming, station.first_incoming = station.first_incoming, header.message
    for _ in range(own.overcommit):
        key = shortest_after(s, station, key)
        if key == NEVER:
            return
        number = key & (1 << 31) - 1
        favoured = receipt_of(s, number)
        granted = min(
            favoured.received + window_of(s, number), s.messages.message[at(number)].flits
        )
        if granted > favoured.granted:
            favoured.granted = granted
            owe(s, node, number, ACKNOWLEDGES, now)


@kernel
def is_new(s: State, own: Record, receipt: Record, header: Record, now: int) -> bool:
    """Whether a packet adds to its message. Under go-back-N only the next in order does."""
    if own.recovery != SELECTIVE:
        return bool(own.recovery != GO_BACK_N or header.sequence == receipt.received)
    place = header.sequence // s.traffic_class[at(header.traffic_class)].packet_flits
    packet = s.transport.packet[at(flow_of(s, header.message).first_packet + place)]
    station = station_of(s, header.destination, header.traffic_class)
    return take_any_order(station, receipt, packet, header, now)


@kernel
def take_data(s: State, header: Record, now: int) -> bool:
    """Return whether it counts. Recovery answers where asked, at the end, and to a repeat."""
    number = signed(header.message)
    own, receipt = rules_for(s, number), receipt_of(s, number)
    counts = is_new(s, own, receipt, header, now)
    signals = signed(header.signals) & ACKNOWLEDGES | ACKNOWLEDGES * own.acknowledges
    if counts:
        header_flits = s.messages.traffic_class[at(header.traffic_class)].header_flits
        receipt.received += header.flits - header_flits
        receipt.complained = False
        if receipt.received == s.messages.message[at(number)].flits and now >= own.recovers_from:
            signals |= ACKNOWLEDGES
    elif own.recovery == SELECTIVE or header.sequence < receipt.received:
        signals |= ACKNOWLEDGES
    elif not receipt.complained:
        signals, receipt.complained = GO_BACK, True
    signals |= CONGESTED * gives_notice(own, receipt, header, now)
    copy_stamps(header, receipt)
    if signals:
        owe(s, signed(header.destination), number, signals, now)
    if own.scheme == GRANTS:
        grant(s, own, header, now)
    return counts
