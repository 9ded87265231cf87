"""DCQCN as HPCC's simulator models Mellanox's NICs: every mark is echoed, and three timers act.

The timers start at the first mark, and are brought up to date whenever the rate matters.
"""

from nocsim_kernels.runtime.arrays import Record, record
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.state.congestion import pacer
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import NEVER

CONSTANTS = record(
    gain="i8",
    alpha_cycles="i8",
    cut_cycles="i8",
    increase_cycles="i8",
    stages="i8",
    increase="i8",
    hyper_increase="i8",
    least_rate="i8",
    clamps_target="i8",
    window_cycles="i8",  # 0 for no window
    window_follows_rate="i8",
)
FLOW = pacer(
    target_rate="i8",
    alpha="i8",
    alpha_at="i8",
    cut_at="i8",
    increase_at="i8",
    stage="i8",
    alpha_marked="i8",  # this and the next: 1 if a mark has come since that timer last expired
    cut_marked="i8",
)


@kernel
def cut_if_marked(flow: Record, own: Record) -> None:
    if flow.cut_marked:
        if own.clamps_target or flow.stage:
            flow.target_rate = flow.rate
        flow.rate = max(flow.rate - (flow.rate * flow.alpha >> FRACTION_BITS + 1), own.least_rate)
        flow.stage = flow.cut_marked = 0
        flow.increase_at = flow.cut_at + own.increase_cycles
    flow.cut_at += own.cut_cycles


@kernel
def raise_rate(flow: Record, own: Record) -> None:
    if flow.stage >= own.stages:
        step = own.increase if flow.stage == own.stages else own.hyper_increase
        flow.target_rate = min(flow.target_rate + step, flow.line_rate)
    flow.rate = flow.rate + flow.target_rate + 1 >> 1
    flow.stage += 1
    flow.increase_at += own.increase_cycles


@kernel
def next_expiry(flow: Record) -> int:
    return signed(min(min(flow.alpha_at, flow.cut_at), flow.increase_at))


@kernel
def run_timers(flow: Record, own: Record, now: int) -> None:
    while next_expiry(flow) <= now:
        due = next_expiry(flow)
        if due == flow.alpha_at:
            flow.alpha += (ONE * flow.alpha_marked - flow.alpha) * own.gain >> FRACTION_BITS
            flow.alpha_marked, flow.alpha_at = 0, due + own.alpha_cycles
        elif due == flow.increase_at:
            raise_rate(flow, own)
        else:
            cut_if_marked(flow, own)


@kernel
def react(event: Record, flow: Record, own: Record) -> None:
    if event.start:
        flow.rate = flow.target_rate = flow.line_rate
        flow.alpha = ONE
        flow.alpha_at = flow.cut_at = flow.increase_at = NEVER
    run_timers(flow, own, event.now)
    if event.marked:
        flow.cut_marked = 1
        if flow.cut_at == NEVER:
            flow.alpha_at, flow.cut_at = event.now + own.alpha_cycles, event.now + own.cut_cycles
        else:
            flow.alpha_marked = 1
    if own.window_cycles:
        rate = flow.rate if own.window_follows_rate else flow.line_rate
        flow.window = max(rate * own.window_cycles >> FRACTION_BITS, 1)
