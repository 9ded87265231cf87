"""Source throttling: pacing all that a class sends from one node, with no feedback."""

from nocsim_kernels.core.buffer import across, front_slot, kind_of, port_of
from nocsim_kernels.core.terminals import own_port
from nocsim_kernels.nic.congestion.pacer import new_event, next_time, report
from nocsim_kernels.nic.messages.dependencies import send_queue_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import (
    at,
    kernel,
    multicast_only,
    paced_only,
    signed,
    transport_only,
)
from nocsim_kernels.state.fabric import FRACTION_BITS
from nocsim_kernels.state.messages import NONE, RANDOM
from nocsim_kernels.state.network import NEVER, TIME_BITS, State


@transport_only(otherwise=0)
def held_until(s: State) -> int:
    """The cycle until which sources wait while routes are changed."""
    return signed(s.fabric.control[0].held_until)


@paced_only(otherwise=False)
def is_throttled(s: State, index: int) -> bool:
    return bool(s.transport.traffic_class[at(s.source[at(index)].traffic_class)].throttles)


@transport_only(otherwise=True)
def may_begin(s: State, index: int, now: int) -> bool:
    if is_throttled(s, index):
        pacer = s.transport.pacer[at(index)]
        if not pacer.window or next_time(pacer) >> TIME_BITS > now:
            return False
    return now >= held_until(s)


@multicast_only(otherwise=0)
def scarcest_copy(s: State, vc: int) -> int:
    """The output VC with the least share of its credits, among those of an input VC's multicast."""
    m, scarcest, least = s.messages, signed(NONE), NEVER
    fork = m.fork[at(~s.vc[at(vc)].target)]
    for place in range(fork.branches):
        output = signed(m.copy[at(vc), at(place)].vc)
        if output == NONE:
            header = s.header[at(front_slot(s, vc))]
            branch = m.branch[at(fork.first_branch + place)]
            output = own_port(s, signed(branch.port), branch.destination, header) << s.vc_bits
        depth = signed(kind_of(s, port_of(s, output)).peer_depth)
        share = (signed(s.vc[at(output)].credits) << FRACTION_BITS) // depth
        if share < least:
            scarcest, least = output, share
    return scarcest


@kernel
def read_credits(s: State, event: Record, index: int) -> None:
    """Fill in the credits of the source's last output VC, or else of its own link's VC."""
    first_port = len(s.port) - len(s.endpoint) + s.messages.host[at(event.source)].endpoint
    vc, is_known = (first_port << s.vc_bits) + s.transport.last_vc[at(index)], True
    if s.transport.reads_outputs[at(port_of(s, vc).kind)]:
        entry = s.vc[at(across(s, vc))]
        is_known = entry.target < 0 or entry.permitted != 0  # a packet has been routed
        if is_known:
            vc = scarcest_copy(s, across(s, vc)) if entry.target < 0 else signed(entry.target)
    event.buffer_flits = kind_of(s, port_of(s, vc)).peer_depth
    event.credits = s.vc[at(vc)].credits if is_known else event.buffer_flits


@kernel
def report_source(s: State, index: int, node: int, sent: int, now: int) -> None:
    """Tell a source's scheme of the flits that it has sent, or else of its timer."""
    source, pacer, event = s.source[at(index)], s.transport.pacer[at(index)], new_event(s, now)
    event.start, event.timer, event.sent = not pacer.line_rate, pacer.line_rate and not sent, sent
    event.source, event.destination, event.backlog = node, NONE, source.backlog
    if s.messages.traffic_class[at(source.traffic_class)].feed != RANDOM:
        event.backlog = send_queue_of(s.messages, node, source.traffic_class).held
    read_credits(s, event, index)
    report(s, event, signed(source.traffic_class), index)


@paced_only()
def note_sent(s: State, index: int, header: Record, now: int) -> None:
    if is_throttled(s, index):
        report_source(s, index, signed(header.source), signed(header.flits), now)
