"""The receiving end of a flow. Feedback that waits for the link is merged into one packet."""

from nocsim_kernels.nic.congestion.dcqcn import gives_notice
from nocsim_kernels.nic.congestion.hpcc import copy_stamps
from nocsim_kernels.nic.messages.dependencies import wake
from nocsim_kernels.nic.transport.flows import (
    class_of,
    entry_of,
    flow_list_of,
    flow_of,
    owner_of,
    receiver_of,
    window_of,
)
from nocsim_kernels.nic.transport.heaps import move, top_of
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
    INCOMING,
    SELECTIVE,
)


@kernel
def queue_feedback(s: State, node: int, number: int, signals: int, now: int) -> None:
    receiver, flow_list = receiver_of(s, number), flow_list_of(s, node, s.transport.feedback_class)
    if not receiver.pending:
        receiver.next_pending = NONE
        if flow_list.first == NONE:
            flow_list.first, flow_list.due = number, now
        else:
            receiver_of(s, flow_list.last).next_pending = number
        flow_list.last = number
        wake(s, node, now)
    receiver.pending |= signals


@kernel
def send_feedback(s: State, node: int, header: Record, now: int) -> int:
    traffic_class = s.transport.feedback_class
    flow_list, tally = flow_list_of(s, node, traffic_class), s.tally[at(traffic_class)]
    number, receiver = signed(flow_list.first), receiver_of(s, flow_list.first)
    flow_list.first = receiver.next_pending
    flow_list.due = NEVER if flow_list.first == NONE else now
    message, own = s.messages.message[at(number)], class_of(s, number)
    header.message, header.destination, header.made = number, message.source, now
    if own.recovery == SELECTIVE:
        report_arrivals(own, flow_list_of(s, node, message.traffic_class), receiver, header, now)
    header.signals, receiver.pending = receiver.pending, 0
    header.sequence, header.allowed = receiver.received, receiver.granted
    header.echo, header.data_hops = receiver.echo, receiver.data_hops
    header.flits = s.traffic_class[at(traffic_class)].packet_flits
    copy_stamps(receiver, header)
    tally.packets_created += 1
    tally.flits_created += header.flits
    return now


@kernel
def file_incoming(s: State, heap: int, number: int) -> None:
    to_come = signed(s.messages.message[at(number)].flits - receiver_of(s, number).received)
    move(s.transport.entry, entry_of(s, number, INCOMING), heap, to_come if to_come else NEVER)


@kernel
def grant_window(s: State, node: int, number: int, now: int) -> None:
    receiver = receiver_of(s, number)
    granted = min(receiver.received + window_of(s, number), s.messages.message[at(number)].flits)
    if granted > receiver.granted:
        receiver.granted = granted
        queue_feedback(s, node, number, ACKNOWLEDGES, now)


@kernel
def grant(s: State, own: Record, header: Record, now: int) -> None:
    """Grant a window to each of the `overcommit` incoming flows that are nearest their end."""
    node, receiver = signed(header.destination), receiver_of(s, header.message)
    heap = signed(flow_list_of(s, node, header.traffic_class).first_heap) + INCOMING
    if not receiver.begun:
        receiver.begun, receiver.granted = True, window_of(s, header.message)
    file_incoming(s, heap, signed(header.message))
    entry, taken = s.transport.entry, signed(NONE)  # a list of those that have left the heap
    for _ in range(own.overcommit):
        top = top_of(entry, heap)
        if top == NONE:
            break
        move(entry, top, heap, signed(NEVER))
        entry[at(top)].left, taken = taken, top
        grant_window(s, node, owner_of(own, top), now)
    while taken != NONE:
        number, taken = owner_of(own, taken), signed(entry[at(taken)].left)
        file_incoming(s, heap, number)


@kernel
def is_new(s: State, own: Record, receiver: Record, header: Record, now: int) -> bool:
    """Whether a packet adds to its message. Under go-back-N only the next in order does."""
    if own.recovery != SELECTIVE:
        return bool(own.recovery != GO_BACK_N or header.sequence == receiver.received)
    place = header.sequence // s.traffic_class[at(header.traffic_class)].packet_flits
    packet = s.transport.packet[at(flow_of(s, header.message).first_packet + place)]
    flow_list = flow_list_of(s, header.destination, header.traffic_class)
    return take_any_order(flow_list, receiver, packet, header, now)


@kernel
def take_data(s: State, header: Record, now: int) -> bool:
    """Receive a data packet and queue any feedback. Return whether it adds to its message."""
    number = signed(header.message)
    own, receiver = class_of(s, number), receiver_of(s, number)
    counts = is_new(s, own, receiver, header, now)
    signals = signed(header.signals) & ACKNOWLEDGES | ACKNOWLEDGES * own.acknowledges
    if counts:
        header_flits = s.messages.traffic_class[at(header.traffic_class)].header_flits
        receiver.received += header.flits - header_flits
        receiver.nacked = False
        if receiver.received == s.messages.message[at(number)].flits and now >= own.recovers_from:
            signals |= ACKNOWLEDGES
    elif own.recovery == SELECTIVE or header.sequence < receiver.received:
        signals |= ACKNOWLEDGES
    elif not receiver.nacked:
        signals, receiver.nacked = GO_BACK, True
    signals |= CONGESTED * gives_notice(own, receiver, header, now)
    receiver.echo, receiver.data_hops = header.made, header.hops
    copy_stamps(header, receiver)
    if signals:
        queue_feedback(s, signed(header.destination), number, signals, now)
    if own.overcommit:
        grant(s, own, header, now)
    return counts
