"""A user's function as a scheme. Its floats are checked and rounded outside the step."""

import math

from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.hooks import Interface, fail, hook_arguments
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.congestion import LEAST_RATE, UNLIMITED
from nocsim_kernels.state.fabric import ONE
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER
from nocsim_kernels.state.transport import Transport


@kernel
def _prepare(call: Record) -> None:
    event, flow = call.event, call.pacer.flow
    flow.line_rate = call.pacer.line_rate / ONE
    if event.start:
        flow.rate, flow.window = flow.line_rate, math.inf
    if event.start or event.timer:
        flow.timer = math.inf
    for hop in range(event.stamps):
        event.hop_rate[hop] = CYCLE / call.hop_time[hop]


@hook_arguments
def _arguments(t: Transport) -> tuple[Record, Record]:
    _prepare(t.call[0])
    return t.call[0].event, t.call[0].pacer.flow


@kernel
def _check(call: Record) -> None:
    """Refuse illegal settings of the flow. Each comparison is written so that a NaN fails it."""
    event, flow = call.event, call.pacer.flow
    if not flow.rate >= 0:
        fail("it sets flow.rate = {}, but that should be 0 or more", flow.rate)
    if not flow.window >= 0:
        fail("it sets flow.window = {}, but that should be 0 or more", flow.window)
    if flow.line_rate != call.pacer.line_rate / ONE:
        fail("it sets flow.line_rate, which can only be read; set flow.rate")
    is_pending = call.pacer.timer - 1 < flow.timer <= call.pacer.timer  # and perhaps due now
    if not (flow.timer > call.now or is_pending):
        fail("it sets flow.timer = {}, but that should be a cycle after event.now", flow.timer)
    is_source = event.destination == NONE
    if is_source and flow.window < math.inf:
        fail("it sets flow.window, but a source gets no acknowledgements; set flow.rate")
    is_last_call = flow.timer == math.inf and not event.in_flight
    if is_last_call and (is_source or event.backlog) and _is_paused(flow):
        fail(
            "it leaves flow.rate = {} and flow.window = {}, and nothing would call it again; "
            "set flow.timer",
            flow.rate,
            flow.window,
        )


@kernel
def _is_paused(flow: Record) -> bool:
    return bool(flow.rate < LEAST_RATE or flow.window == 0)


@kernel
def _after(t: Transport, nothing: None) -> None:
    call = t.call[0]
    pacer, flow = call.pacer, call.pacer.flow
    _check(call)
    pacer.timer = math.ceil(min(flow.timer, float(NEVER)))
    pacer.window = 0 if _is_paused(flow) else math.ceil(min(flow.window, float(UNLIMITED)))
    if flow.rate >= flow.line_rate:
        pacer.stride = 0
    elif flow.rate >= LEAST_RATE:
        pacer.stride = int(CYCLE / flow.rate + 0.5)


def _place(call: Record) -> str:
    event = call.event
    whose = "" if event.destination == NONE else f", for a message to {event.destination}"
    return f"at node {event.source} at cycle {call.now:,}{whose}"


PACING = Interface(("event", "flow"), _arguments, _after, _place)
