"""Events, and the pacer that holds a flow or a source to what its scheme has set."""

from nocsim_kernels.nic.congestion.schemes import REACTIONS, read_as
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.hooks import call_hook
from nocsim_kernels.runtime.jit import at, dispatch, kernel, paced_only, signed
from nocsim_kernels.state.congestion import PACER, USER_EVENT, USER_PACER
from nocsim_kernels.state.network import NEVER, TIME_BITS, State
from nocsim_kernels.state.transport import Transport


@kernel
def new_event(s: State, now: int) -> Record:
    """Clear and return this thread's event, for the caller to fill in and `report`."""
    s.transport.event[0] = s.transport.blank_event[0]
    s.transport.event[0].now = now
    return s.transport.event[0]


@kernel
def next_time(pacer: Record) -> int:
    """The time at which the pacer's stride lets the next packet begin."""
    return signed(pacer.began + pacer.flits * pacer.stride)


@kernel
def call_function(t: Transport, number: int, event: Record, row: int) -> None:
    call = t.call[0]
    call.now, call.event = event.now, read_as(event, USER_EVENT)
    call.pacer = read_as(t.pacer[at(row)], USER_PACER)
    for hop in range(event.stamps):
        call.hop_time[hop] = event.hop_time[hop]
    if call_hook(t, number):
        t.pacer[at(row)] = read_as(call.pacer, PACER)


@paced_only()
def report(s: State, event: Record, traffic_class: int, row: int) -> None:
    """Hand an event to the class's scheme, for the pacer in that row."""
    t = s.transport
    pacer, own = t.pacer[at(row)], t.traffic_class[at(traffic_class)]
    if event.sent:
        time = next_time(pacer)  # a fraction of a cycle carries over
        pacer.began = time if time >> TIME_BITS == event.now else event.now << TIME_BITS
        pacer.flits = event.sent
    if event.start or event.timer:
        pacer.timer, pacer.line_rate = NEVER, t.line_rate[at(event.source)]
    event.packet_flits = s.traffic_class[at(traffic_class)].packet_flits
    if own.scheme < 0:
        call_function(t, ~own.scheme, event, row)
    else:
        dispatch(REACTIONS, own.scheme, event, pacer, t.constants[at(traffic_class)])
