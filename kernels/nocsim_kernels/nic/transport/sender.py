"""The sending end of a flow: its window and its rate, and its turn among the node's flows.

Feedback moves a flow's next packet either way in time, so a node keeps its open flows in a list,
and looks through it again after every change.
"""

from nocsim_kernels.nic.congestion import dcqcn
from nocsim_kernels.nic.congestion.hpcc import read_stamps
from nocsim_kernels.nic.messages.costs import read
from nocsim_kernels.nic.messages.dependencies import send_queue_of, wake
from nocsim_kernels.nic.messages.engines import end_sending, next_payload
from nocsim_kernels.nic.messages.heap import without_top
from nocsim_kernels.nic.transport.flows import flow_of, rules_for, station_of, window_of
from nocsim_kernels.nic.transport.recovery import (
    asks_for_ack,
    has_data,
    next_sequence,
    take_ack,
    timeout_at,
)
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, entry_point, kernel, signed, transport_only
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER, TIME_BITS, State
from nocsim_kernels.state.transport import (
    ACKNOWLEDGES,
    CONGESTED,
    DCQCN,
    GRANTS,
    HPCC,
    UNLIMITED,
    WINDOW,
)


@kernel
def open_window(own: Record, flow: Record, granted: int) -> None:
    """A packet may begin anywhere before `allowed`."""
    allowed = UNLIMITED
    if own.scheme == WINDOW:
        allowed = flow.acknowledged + own.window_flits
    elif own.scheme == GRANTS:
        allowed = max(flow.allowed, granted)
    elif own.scheme == HPCC:
        allowed = flow.acknowledged + max(flow.rate * own.round_trip_cycles >> FRACTION_BITS, 1)
    flow.allowed = min(allowed, UNLIMITED)


@kernel
def review(s: State, station: Record, now: int) -> None:
    """Close the flows that are over, and choose the one that sends next, as engines do."""
    number, before, earliest = signed(station.first), signed(NONE), NEVER
    while number != NONE:
        own, flow, message = (
            rules_for(s, number),
            flow_of(s, number),
            s.messages.message[at(number)],
        )
        if (flow.acknowledged if now >= own.recovers_from else flow.sent) < message.flits:
            time, before = flow.next_time + (flow.sent > 0), number
            if not has_data(flow, message):
                timeout = timeout_at(own, station, flow, now)
                time = NEVER if timeout == NEVER else timeout << TIME_BITS
            if time < earliest + (number < station.chosen):
                earliest, station.chosen = time, number
        elif before == NONE:
            station.first = flow.next
        else:
            flow_of(s, before).next = flow.next
        number = signed(flow.next)
    station.due = NEVER if earliest == NEVER else earliest >> TIME_BITS


@transport_only()
def open_flows(s: State, node: int, traffic_class: int, now: int) -> None:
    """Take over the messages that have just got an engine."""
    own, send_queue = (
        s.transport.traffic_class[at(traffic_class)],
        send_queue_of(s.messages, node, traffic_class),
    )
    if not own.has_flows or send_queue.sending == NONE:
        return
    station = station_of(s, node, traffic_class)
    while send_queue.sending != NONE:
        number, flow = signed(send_queue.sending), flow_of(s, send_queue.sending)
        send_queue.sending = without_top(s.messages.message, number)
        flow.next, station.first = station.first, number
        flow.next_time = s.messages.message[at(number)].due << TIME_BITS
        flow.rate = flow.target_rate = s.transport.line_rate[at(node)]
        flow.alpha_at = flow.increase_at = NEVER
        flow.level, flow.lost, flow.suspect = ONE, NONE, NONE
        open_window(own, flow, window_of(s, number))
    review(s, station, now)


@entry_point
def begin_recovery(s: State, first: int, stop: int, now: int) -> None:
    """Between steps, for rows whose recovery begins: reopen what is sent but has not arrived."""
    for number in range(first, stop):
        message, flow = s.messages.message[at(number)], flow_of(s, number)
        if flow.sent and message.unarrived:
            station = station_of(s, message.source, message.traffic_class)
            if not message.unsent:
                flow.next, station.first = station.first, number
            review(s, station, now)
            wake(s, message.source, now)


@kernel
def keep_rate(own: Record, flow: Record, line_rate: int, flits: int, now: int) -> None:
    flow.next_time = max(flow.next_time, now << TIME_BITS)
    if own.scheme == DCQCN:
        dcqcn.run_timers(own, flow, line_rate, now)
        dcqcn.count_flits(own, flow, line_rate, flits)
    if own.scheme >= DCQCN:
        flow.next_time += (flits << TIME_BITS + FRACTION_BITS) // flow.rate


@kernel
def send_data(s: State, node: int, traffic_class: int, header: Record, now: int) -> int:
    """Fill a header from the chosen flow. Return when its message became ready."""
    m, station = s.messages, station_of(s, node, traffic_class)
    number, own = signed(station.chosen), s.transport.traffic_class[at(traffic_class)]
    message, flow, tally = m.message[at(number)], flow_of(s, number), s.tally[at(traffic_class)]
    sequence = next_sequence(s, station, number, now)
    flits = signed(min(message.flits - sequence, s.traffic_class[at(traffic_class)].packet_flits))
    flow.sent = max(flow.sent, sequence + flits)
    header.message, header.destination, header.sequence = number, message.destination, sequence
    header.flits = flits + m.traffic_class[at(traffic_class)].header_flits
    header.signals = ACKNOWLEDGES * asks_for_ack(own, flow, message, flits, now)
    header.made, header.stamps = now, 0
    keep_rate(own, flow, s.transport.line_rate[at(node)], signed(header.flits), now)
    if sequence < message.flits - message.unsent:
        tally.packets_resent += 1
        tally.packets_created += 1
        tally.flits_created += header.flits
    elif message.unsent > flits:
        message.unsent -= flits
        is_read_at = read(m, node, next_payload(s, message), now)
        flow.next_time = max(flow.next_time, is_read_at << TIME_BITS)
    else:
        message.unsent = 0
        end_sending(s, send_queue_of(m, node, traffic_class), number, now)
        open_flows(s, node, traffic_class, now)
    review(s, station, now)
    return signed(message.ready)


@kernel
def take_feedback(s: State, header: Record, now: int) -> None:
    number, node = signed(header.message), signed(header.destination)
    own, flow, line_rate = rules_for(s, number), flow_of(s, number), s.transport.line_rate[at(node)]
    station = station_of(s, node, s.messages.message[at(number)].traffic_class)
    if own.scheme == HPCC:
        read_stamps(own, flow, header, s.port_kind, line_rate)
    elif header.signals & CONGESTED:
        dcqcn.run_timers(own, flow, line_rate, now)
        dcqcn.cut_rate(own, flow, now)
    take_ack(s, station, header, now)
    open_window(own, flow, signed(header.allowed))
    review(s, station, now)
    wake(s, node, now)
