"""Source throttling: pacing all that a class sends from one node, with no feedback."""

from nocsim_kernels.core.buffer import kind_of, port_of
from nocsim_kernels.nic.congestion.pacer import new_event, next_time, report
from nocsim_kernels.nic.messages.dependencies import send_queue_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, paced_only, signed, transport_only
from nocsim_kernels.state.messages import NONE, RANDOM
from nocsim_kernels.state.network import TIME_BITS, State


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


@kernel
def read_credits(s: State, event: Record, source: Record) -> None:
    """Fill in the credits of the source's last output VC, or else of its own link's VC."""
    port = len(s.port) - len(s.endpoint) + s.messages.host[at(event.source)].endpoint
    vc, is_known = port << s.vc_bits | signed(source.vc), True
    if s.transport.reads_outputs:
        entry = s.vc[at(signed(s.port[at(port)].peer) << s.vc_bits | signed(source.vc))]
        is_known = entry.permitted != 0  # a packet has been routed
        vc = signed(entry.target) if is_known else vc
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
    read_credits(s, event, source)
    report(s, event, signed(source.traffic_class), index)


@paced_only()
def note_sent(s: State, index: int, header: Record, now: int) -> None:
    if is_throttled(s, index):
        report_source(s, index, signed(header.source), signed(header.flits), now)
