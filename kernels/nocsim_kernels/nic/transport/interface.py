"""The interface from a node's sources and sink to flows and their feedback."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.core.random import mix
from nocsim_kernels.nic.transport.flows import flow_list_of
from nocsim_kernels.nic.transport.receiver import send_feedback, take_data
from nocsim_kernels.nic.transport.sender import send_data, take_feedback
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, feedback_only, kernel, signed, transport_only
from nocsim_kernels.state.messages import GRAPH, NONE
from nocsim_kernels.state.network import NEVER, State


@feedback_only(otherwise=False)
def is_transported(s: State, traffic_class: int) -> bool:
    own = s.transport.traffic_class[at(traffic_class)]
    return bool(own.has_flows or traffic_class == s.transport.feedback_class)


@feedback_only(otherwise=NEVER)
def transport_due(s: State, node: int, traffic_class: int) -> int:
    if not is_transported(s, traffic_class):
        return NEVER
    return signed(flow_list_of(s, node, traffic_class).due)


@feedback_only(otherwise=NEVER)
def next_flow_timer(s: State, node: int, traffic_class: int) -> int:
    if not is_transported(s, traffic_class):
        return NEVER
    return signed(flow_list_of(s, node, traffic_class).timer)


@feedback_only(otherwise=0)
def take_from_transport(s: State, node: int, traffic_class: int, header: Record, now: int) -> int:
    if traffic_class == s.transport.feedback_class:
        return send_feedback(s, signed(node), header, now)
    return send_data(s, signed(node), signed(traffic_class), header, now)


@transport_only()
def choose_path(s: State, header: Record, now: int) -> None:
    """Set the entropy that picks a packet's path. Under ECMP a flow's packets all have the same."""
    if s.transport.traffic_class[at(header.traffic_class)].hashes_flows:
        header.entropy = mix(signed(header.message) << 32 ^ signed(header.destination))
    elif header.traffic_class == s.transport.feedback_class:  # another node owns its message
        header.entropy = mix(now << 32 | signed(header.sequence))


@kernel
def count_order(s: State, header: Record, now: int) -> None:
    """Count a packet that is out of order within its workload's message, or else its node pair."""
    own, flow = s.transport.traffic_class[at(header.traffic_class)], signed(header.message)
    if s.messages.traffic_class[at(header.traffic_class)].feed != GRAPH:
        row = header.source * s.traffic_class[at(header.traffic_class)].flow_per_node
        flow = signed(row) * len(s.messages.host) + signed(header.destination)
    place, injected = at(own.first_order + flow), 1 + now - age(header.injected, now)
    s.tally[at(header.traffic_class)].packets_reordered += injected < s.transport.latest[place]
    s.transport.latest[place] = max(s.transport.latest[place], injected)


@feedback_only(otherwise=True)
def passes_flow(s: State, header: Record, now: int) -> bool:
    if header.traffic_class == s.transport.feedback_class:
        take_feedback(s, header, now)
        return False
    has_flows = s.transport.traffic_class[at(header.traffic_class)].has_flows
    return header.message == NONE or not has_flows or take_data(s, header, now)


@transport_only(otherwise=True)
def passes_transport(s: State, header: Record, now: int) -> bool:
    """Pass an arriving packet through the transport. Return whether it counts for its message."""
    if s.transport.traffic_class[at(header.traffic_class)].counts_order:
        count_order(s, header, now)
    return passes_flow(s, header, now)
