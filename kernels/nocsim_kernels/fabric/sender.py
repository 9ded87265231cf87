"""The sending end of a flow: a window, a rate, and going back to what was lost.

Feedback moves a flow's next packet either way in time, so a node keeps its open flows in a list,
and looks through it again after every change.
"""

from nocsim_kernels.fabric import dcqcn
from nocsim_kernels.fabric.flows import flow_of, rules_for, station_of
from nocsim_kernels.fabric.hpcc import read_stamps
from nocsim_kernels.fabric.layout import (
    CONGESTED,
    DCQCN,
    FRACTION_BITS,
    GO_BACK,
    GRANTS,
    HPCC,
    ONE,
    UNLIMITED,
    WINDOW,
)
from nocsim_kernels.jit import at, fabric_only, kernel, signed
from nocsim_kernels.layout import NEVER, TIME_BITS, Record, State
from nocsim_kernels.messages.costs import access
from nocsim_kernels.messages.dependencies import outlet_of, wake
from nocsim_kernels.messages.engines import end_sending
from nocsim_kernels.messages.heap import without_top
from nocsim_kernels.messages.layout import NONE

MOST_DOUBLINGS = 6
"""Of the timeout, while it keeps expiring."""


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
def review(s: State, station: Record) -> None:
    """Close the flows that are over, and choose the one that sends next."""
    number, before, earliest = signed(station.first), signed(NONE), NEVER
    while number != NONE:
        flow, flits = flow_of(s, number), s.post.message[at(number)].flits
        if (flow.acknowledged if rules_for(s, number).timeout_cycles else flow.sent) < flits:
            time, before = flow.next_time, number
            if flow.sent >= min(flits, flow.allowed):
                time = NEVER if flow.timeout_at == NEVER else flow.timeout_at << TIME_BITS
            if time <= earliest:
                earliest, station.chosen = time, number
        elif before == NONE:
            station.first = flow.next
        else:
            flow_of(s, before).next = flow.next
        number = signed(flow.next)
    station.due = NEVER if earliest == NEVER else earliest >> TIME_BITS


@fabric_only()
def open_flows(s: State, node: int, traffic_class: int) -> None:
    """Take over the messages that have just got an engine."""
    own, outlet = s.fabric.traffic_class[at(traffic_class)], outlet_of(s.post, node, traffic_class)
    if not own.has_flows or outlet.sending == NONE:
        return
    station = station_of(s, node, traffic_class)
    while outlet.sending != NONE:
        number, flow = signed(outlet.sending), flow_of(s, outlet.sending)
        outlet.sending = without_top(s.post.message, number)
        flow.next, station.first = station.first, number
        flow.next_time = s.post.message[at(number)].due << TIME_BITS
        flow.rate = flow.target_rate = s.fabric.line_rate[at(node)]
        flow.timeout_at = flow.alpha_at = flow.increase_at = NEVER
        flow.level = ONE
        open_window(own, flow, own.window_flits)
    review(s, station)


@kernel
def restart_timer(own: Record, flow: Record, now: int) -> None:
    if own.timeout_cycles:
        flow.timeout_at = now + (own.timeout_cycles << signed(flow.timeouts))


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
    p, station = s.post, station_of(s, node, traffic_class)
    number, own = signed(station.chosen), s.fabric.traffic_class[at(traffic_class)]
    message, flow, tally = p.message[at(number)], flow_of(s, number), s.tally[at(traffic_class)]
    if flow.timeout_at <= now and flow.sent > flow.acknowledged:
        flow.sent, flow.timeouts = flow.acknowledged, min(flow.timeouts + 1, MOST_DOUBLINGS)
    if flow.sent == flow.acknowledged:
        restart_timer(own, flow, now)
    flits = signed(min(message.flits - flow.sent, s.traffic_class[at(traffic_class)].packet_flits))
    header.message, header.destination, header.sequence = number, message.destination, flow.sent
    header.flits = flits + p.traffic_class[at(traffic_class)].header_flits
    header.signals = header.stamps = 0
    flow.sent += flits
    keep_rate(own, flow, s.fabric.line_rate[at(node)], signed(header.flits), now)
    if flow.sent <= message.flits - message.unsent:
        tally.packets_resent += 1
        tally.packets_created += 1
        tally.flits_created += header.flits
    elif message.unsent > flits:
        message.unsent -= flits
        flow.next_time = max(flow.next_time, access(p, node, flits, now) << TIME_BITS)
    else:
        message.unsent = 0
        end_sending(s, outlet_of(p, node, traffic_class), number, now)
        open_flows(s, node, traffic_class)
    review(s, station)
    return signed(message.ready)


@kernel
def take_feedback(s: State, header: Record, now: int) -> None:
    number, node = signed(header.message), signed(header.destination)
    own, flow, line_rate = rules_for(s, number), flow_of(s, number), s.fabric.line_rate[at(node)]
    if own.scheme == HPCC:
        read_stamps(own, flow, header, s.port_kind, line_rate)
    elif header.signals & CONGESTED:
        dcqcn.run_timers(own, flow, line_rate, now)
        dcqcn.cut_rate(own, flow, now)
    if header.sequence > flow.acknowledged:
        flow.acknowledged, flow.timeouts = header.sequence, 0
        flow.sent = max(flow.sent, flow.acknowledged)
        restart_timer(own, flow, now)
    if header.signals & GO_BACK and header.sequence == flow.acknowledged:
        flow.sent = flow.acknowledged
    open_window(own, flow, signed(header.allowed))
    review(s, station_of(s, node, s.post.message[at(number)].traffic_class))
    wake(s, node, now)
