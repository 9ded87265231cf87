"""DCQCN: switches mark packets by their queue, and each notice of a mark cuts the sender's rate.

The rules are those of Zhu and others, SIGCOMM 2015, figures 5 to 7. Timers need no events: they
are brought up to date whenever the rate matters.
"""

from nocsim_kernels.core.random import MARK, draw, stream_of
from nocsim_kernels.runtime.arrays import Record, record
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.state.congestion import pacer
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import NEVER
from nocsim_kernels.state.routing import Routing
from nocsim_kernels.state.transport import CONGESTED

CONSTANTS = record(
    gain="i8",
    alpha_cycles="i8",
    increase_cycles="i8",
    increase_flits="i8",
    stages="i8",
    increase="i8",
    hyper_increase="i8",
    least_rate="i8",
)
FLOW = pacer(
    target_rate="i8",
    alpha="i8",
    alpha_at="i8",
    increase_at="i8",
    counted_flits="i8",
    timer_stage="i8",
    count_stage="i8",
)


@kernel
def marking_chance(own: Record, queue_flits: int) -> int:
    """The chance of an ECN mark at this queue length."""
    if queue_flits > own.mark_all_from:
        return ONE
    over = max(queue_flits - own.mark_from, 0)
    return signed(own.mark_chance * over // max(own.mark_all_from - own.mark_from, 1))


@kernel
def mark(r: Routing, header: Record, port: int, chance: int, now: int) -> None:
    random = draw(
        r.seed, port, stream_of(r, header.traffic_class), now << 24 ^ header.sequence, MARK
    )
    if random >> 63 - FRACTION_BITS < chance:
        header.signals |= CONGESTED


@kernel
def gives_notice(own: Record, receiver: Record, header: Record, now: int) -> bool:
    """Whether to send a congestion notification: one in `notify_cycles`, so a mark may wait."""
    receiver.marked |= header.signals & CONGESTED != 0
    if not receiver.marked or now < receiver.notify_at:
        return False
    receiver.marked, receiver.notify_at = False, now + own.notify_cycles
    return True


@kernel
def cut_rate(flow: Record, own: Record, now: int) -> None:
    flow.target_rate = flow.rate
    flow.rate = max(flow.rate - (flow.rate * flow.alpha >> FRACTION_BITS + 1), own.least_rate)
    flow.alpha += (ONE - flow.alpha) * own.gain >> FRACTION_BITS
    flow.timer_stage = flow.count_stage = flow.counted_flits = 0
    flow.alpha_at, flow.increase_at = now + own.alpha_cycles, now + own.increase_cycles


@kernel
def raise_rate(flow: Record, own: Record) -> None:
    fewer, more = min(flow.timer_stage, flow.count_stage), max(flow.timer_stage, flow.count_stage)
    if fewer > own.stages:
        flow.target_rate += own.hyper_increase * (fewer - own.stages)
    elif more >= own.stages:
        flow.target_rate += own.increase
    flow.target_rate = min(flow.target_rate, flow.line_rate)
    flow.rate = flow.rate + flow.target_rate + 1 >> 1


@kernel
def run_timers(flow: Record, own: Record, now: int) -> None:
    """Bring the alpha and rate timers up to date. They start at the first notification."""
    while flow.alpha_at <= now:
        flow.alpha -= flow.alpha * own.gain >> FRACTION_BITS
        flow.alpha_at += own.alpha_cycles
    while flow.increase_at <= now:
        flow.timer_stage += 1
        flow.increase_at += own.increase_cycles
        raise_rate(flow, own)


@kernel
def count_flits(flow: Record, own: Record, flits: int) -> None:
    flow.counted_flits += flits
    while flow.counted_flits >= own.increase_flits:
        flow.counted_flits -= own.increase_flits
        flow.count_stage += 1
        raise_rate(flow, own)


@kernel
def react(event: Record, flow: Record, own: Record) -> None:
    if event.start:
        flow.rate = flow.target_rate = flow.line_rate
        flow.alpha, flow.alpha_at, flow.increase_at = ONE, NEVER, NEVER
    run_timers(flow, own, event.now)
    count_flits(flow, own, event.sent)
    if event.marked:
        cut_rate(flow, own, event.now)
