"""The sending end of a flow: its opening, its window and its rate."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.nic.congestion.hpcc import copy_stamps
from nocsim_kernels.nic.congestion.pacer import new_event, report
from nocsim_kernels.nic.messages.costs import read
from nocsim_kernels.nic.messages.dependencies import send_queue_of, wake
from nocsim_kernels.nic.messages.engines import end_sending, next_payload
from nocsim_kernels.nic.messages.heap import without_top
from nocsim_kernels.nic.transport.flows import (
    class_of,
    flow_list_of,
    flow_of,
    owner_of,
    pacer_of,
    pacer_row,
    window_of,
)
from nocsim_kernels.nic.transport.heaps import least_key, top_of
from nocsim_kernels.nic.transport.multicast import is_further_copy, send_to_copies
from nocsim_kernels.nic.transport.recovery import asks_for_ack, next_sequence, take_ack
from nocsim_kernels.nic.transport.turns import choose_flow, file_flow
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, entry_point, feedback_only, kernel, signed
from nocsim_kernels.state.congestion import UNLIMITED
from nocsim_kernels.state.fabric import FRACTION_BITS
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import TIME_BITS, State
from nocsim_kernels.state.transport import ACKNOWLEDGES, CONGESTED, TIMER


@kernel
def report_flow(s: State, event: Record, number: int) -> None:
    """Tell the flow's scheme of an event, and apply the window that it leaves."""
    message, flow = s.messages.message[at(number)], flow_of(s, number)
    traffic_class, left = signed(message.traffic_class), message.flits - flow.sent
    if class_of(s, number).paces_flows:
        event.source, event.destination = message.source, message.destination
        event.in_flight = flow.sent - flow.acknowledged
        event.backlog = -(-left // s.traffic_class[at(traffic_class)].packet_flits)
        report(s, event, traffic_class, pacer_row(s, number))
    window = 1 if flow.probing else pacer_of(s, number).window
    most = message.flits - message.unsent if is_further_copy(s, number) else UNLIMITED
    flow.allowed = min(flow.acknowledged + window, most)


@kernel
def run_timers(s: State, flow_list: Record, traffic_class: int, now: int) -> None:
    own, heap = s.transport.traffic_class[at(traffic_class)], signed(flow_list.first_heap) + TIMER
    while least_key(s.transport.entry, heap) <= now:
        number, event = owner_of(own, top_of(s.transport.entry, heap)), new_event(s, now)
        event.timer = True
        report_flow(s, event, number)
        file_flow(s, flow_list, number, now)
    choose_flow(s, flow_list, traffic_class)


@feedback_only()
def open_flows(s: State, node: int, traffic_class: int, now: int) -> None:
    """Run the timers that are due, and take over the messages that have just got an engine."""
    if not s.transport.traffic_class[at(traffic_class)].has_flows:
        return
    send_queue = send_queue_of(s.messages, node, traffic_class)
    flow_list = flow_list_of(s, node, traffic_class)
    if flow_list.timer <= now:
        run_timers(s, flow_list, signed(traffic_class), now)
    if send_queue.sending == NONE:
        return
    while send_queue.sending != NONE:
        number, flow = signed(send_queue.sending), flow_of(s, send_queue.sending)
        send_queue.sending = without_top(s.messages.message, number)
        flow.is_open, flow.next_time = True, s.messages.message[at(number)].due << TIME_BITS
        flow.lost = flow.suspect = NONE
        event = new_event(s, now)
        event.start, event.granted = True, window_of(s, number)
        report_flow(s, event, number)
        file_flow(s, flow_list, number, now)
    choose_flow(s, flow_list, signed(traffic_class))


@entry_point
def begin_recovery(s: State, first: int, stop: int, now: int) -> None:
    """Reopen flows that are sent but have not arrived, as recovery begins. Runs between steps."""
    for number in range(first, stop):
        message, flow = s.messages.message[at(number)], flow_of(s, number)
        if flow.sent and message.unarrived:
            flow_list = flow_list_of(s, message.source, message.traffic_class)
            flow.is_open |= not message.unsent
            file_flow(s, flow_list, number, now)
            choose_flow(s, flow_list, signed(message.traffic_class))
            wake(s, message.source, now)


@kernel
def keep_rate(flow: Record, rate: int, flits: int, now: int) -> None:
    flow.next_time = max(flow.next_time, now << TIME_BITS)
    if rate:
        flow.next_time += (flits << TIME_BITS + FRACTION_BITS) // rate


@kernel
def take_new_flits(s: State, flow_list: Record, header: Record, flits: int, now: int) -> None:
    """Count a packet that is sent for the first time, in its message and in any copies."""
    number, copy = signed(header.message), signed(header.message) + 1
    message, flow = s.messages.message[at(number)], flow_of(s, number)
    send_to_copies(s, header, flits, now)
    while is_further_copy(s, copy):
        file_flow(s, flow_list, copy, now)
        copy += 1
    message.unsent -= flits
    if message.unsent:
        is_read_at = read(s.messages, signed(message.source), next_payload(s, message), now)
        flow.next_time = max(flow.next_time, is_read_at << TIME_BITS)


@kernel
def send_data(s: State, node: int, traffic_class: int, header: Record, now: int) -> int:
    """Fill a header from the chosen flow. Return when its message became ready."""
    m, flow_list = s.messages, flow_list_of(s, node, traffic_class)
    number, own = signed(flow_list.chosen), s.transport.traffic_class[at(traffic_class)]
    message, flow, tally = m.message[at(number)], flow_of(s, number), s.tally[at(traffic_class)]
    event = new_event(s, now)
    sequence = next_sequence(s, event, flow_list, number, now)
    flits = signed(min(message.flits - sequence, s.traffic_class[at(traffic_class)].packet_flits))
    flow.sent = max(flow.sent, sequence + flits)
    header.message, header.destination, header.sequence = number, message.destination, sequence
    header.flits = event.sent = flits + m.traffic_class[at(traffic_class)].header_flits
    report_flow(s, event, number)
    header.signals = ACKNOWLEDGES * asks_for_ack(own, flow, message, flits, now)
    header.made, header.stamps = now, 0
    keep_rate(flow, pacer_of(s, number).rate, signed(header.flits), now)
    is_resent = sequence < message.flits - message.unsent
    if is_resent:
        tally.packets_resent += 1
        tally.packets_created += 1
        tally.flits_created += header.flits
    else:
        take_new_flits(s, flow_list, header, flits, now)
    file_flow(s, flow_list, number, now)
    if not is_resent and not message.unsent:
        end_sending(s, send_queue_of(m, node, traffic_class), number, now)
        open_flows(s, node, traffic_class, now)
    choose_flow(s, flow_list, traffic_class)
    return signed(message.ready)


@kernel
def read_feedback(s: State, event: Record, header: Record) -> None:
    event.ack, event.sequence, event.hops = True, header.sequence, header.data_hops
    event.round_trip, event.marked = age(header.echo, event.now), header.signals & CONGESTED != 0
    copy_stamps(header, event)
    for hop in range(event.stamps):
        event.hop_time[hop] = s.port_kind[at(event.hop_kind[hop])].output_time


@kernel
def take_feedback(s: State, header: Record, now: int) -> None:
    number, node, event = signed(header.message), signed(header.destination), new_event(s, now)
    traffic_class = signed(s.messages.message[at(number)].traffic_class)
    flow_list, flow = flow_list_of(s, node, traffic_class), flow_of(s, number)
    event.next_sequence, acknowledged, lost = flow.sent, flow.acknowledged, flow.lost
    read_feedback(s, event, header)
    take_ack(s, flow_list, header, now)
    event.acknowledged, flow.probing = flow.acknowledged - acknowledged, False
    event.granted = max(flow.allowed, header.allowed) - flow.acknowledged
    event.lost = flow.sent < event.next_sequence or lost == NONE != flow.lost
    report_flow(s, event, number)
    file_flow(s, flow_list, number, now)
    choose_flow(s, flow_list, traffic_class)
    wake(s, node, now)
