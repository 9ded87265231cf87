"""Loss recovery at a source: timeouts, requests for acknowledgements, and retransmission."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.nic.transport.flows import class_of, flow_of
from nocsim_kernels.nic.transport.selective import find_losses, recent_most, take_lost, take_probe
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER, State
from nocsim_kernels.state.transport import GO_BACK, GO_BACK_N, MOST_DOUBLINGS, SELECTIVE


@kernel
def has_data(flow: Record, message: Record) -> bool:
    """Whether the flow has a packet to send without waiting for its timer."""
    return bool(flow.lost != NONE or flow.sent < min(message.flits, flow.allowed))


@kernel
def is_measured(own: Record, flow: Record) -> bool:
    """Whether the flow's timeout follows its node's round trip."""
    return bool(own.measures_timeout and flow.sent > flow.acknowledged)


@kernel
def measured_wait(own: Record, flow_list: Record) -> int:
    return signed(2 * max(flow_list.round_trip_cycles, own.round_trip_cycles))


@kernel
def doubled(own: Record, wait: int, timeouts: int) -> int:
    return signed(min(wait << timeouts, own.timeout_cycles << MOST_DOUBLINGS))


@kernel
def suspect_lost_at(flow: Record) -> int:
    return signed(NEVER if flow.suspect == NONE else flow.suspect_at)


@kernel
def timeout_at(own: Record, flow_list: Record, flow: Record, now: int) -> int:
    if now < own.recovers_from:
        return NEVER
    wait = measured_wait(own, flow_list) if is_measured(own, flow) else signed(own.timeout_cycles)
    wait = doubled(own, wait, signed(flow.timeouts))
    return signed(min(flow.timer_from + wait, suspect_lost_at(flow)))


@kernel
def packet_flits_of(s: State, number: int) -> int:
    return signed(s.traffic_class[at(s.messages.message[at(number)].traffic_class)].packet_flits)


@kernel
def packets_sent(flow: Record, packet_flits: int) -> slice:
    count = -(-signed(flow.sent) // packet_flits)
    return slice(flow.first_packet, flow.first_packet + count)


@kernel
def count_timeout(event: Record, flow: Record) -> None:
    event.timeout, flow.timeouts = True, min(flow.timeouts + 1, MOST_DOUBLINGS)


@kernel
def next_selective(s: State, event: Record, number: int, now: int) -> int:
    """Choose the packet to send: a lost one, or else a new one, or else a probe."""
    flow = flow_of(s, number)
    packets = s.transport.packet[packets_sent(flow, packet_flits_of(s, number))]
    if flow.lost != NONE:
        place = take_lost(flow, packets)
    elif has_data(flow, s.messages.message[at(number)]):
        place = len(packets)
    else:
        count_timeout(event, flow)
        place = take_probe(flow, packets) if flow.sent > flow.acknowledged else len(packets)
    s.transport.packet[at(flow.first_packet + place)].made_at = flow.timer_from = now
    flow.suspect = NONE  # an answer is due again
    return place


@kernel
def next_sequence(s: State, event: Record, flow_list: Record, number: int, now: int) -> int:
    """The offset in its message, in flits, of the packet that the flow sends next."""
    own, flow = class_of(s, number), flow_of(s, number)
    if own.recovery == SELECTIVE:
        return next_selective(s, event, number, now) * packet_flits_of(s, number)
    if flow.asked > flow.acknowledged and timeout_at(own, flow_list, flow, now) <= now:
        flow.sent = flow.asked = flow.acknowledged
        count_timeout(event, flow)
        flow.probing = True  # the same burst could lose the same packet for ever
    if flow.asked <= flow.acknowledged:  # the timer runs only while an answer is due
        flow.timer_from = now
    return signed(flow.sent)


@kernel
def asks_for_ack(own: Record, flow: Record, message: Record, flits: int, now: int) -> bool:
    """Whether a packet asks for an acknowledgement: every `ack_flits`, and if none can follow."""
    if now < own.recovers_from:
        return False
    flow.unasked += flits
    if flow.unasked < own.ack_flits and has_data(flow, message):
        return False
    flow.unasked, flow.asked = 0, flow.sent
    return True


@kernel
def take_ack(s: State, flow_list: Record, header: Record, now: int) -> None:
    number, made = signed(header.message), now - age(header.made, now)
    own, flow = class_of(s, number), flow_of(s, number)
    if header.sequence > flow.acknowledged:
        flow.acknowledged, flow.timeouts, flow.timer_from = header.sequence, 0, now
        flow.sent = max(flow.sent, flow.acknowledged)
    if own.recovery == GO_BACK_N:
        if header.signals & GO_BACK and header.sequence == flow.acknowledged:
            flow.sent = flow.asked = flow.acknowledged
    elif own.recovery == SELECTIVE and made >= flow.reported_at and now >= own.recovers_from:
        flow.reported_at, round_trip = made, age(header.newest, now)
        flow_list.round_trip_cycles = recent_most(flow_list.round_trip_cycles, round_trip)
        flits = packet_flits_of(s, number)
        find_losses(flow, s.transport.packet[packets_sent(flow, flits)], flits, header, now)
