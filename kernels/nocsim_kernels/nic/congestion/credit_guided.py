"""A stride that follows the free credits of the source's router, after WaveCC."""

from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.runtime.arrays import Record, record
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.congestion import pacer
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE

CONSTANTS = record(
    sample_cycles="i8",
    phase_gap_cycles="i8",
    most_delay_cycles="i8",
    few_credits="i8",
    many_credits="i8",
    steep_fall="i8",
    starved_often="i8",
    starved_seldom="i8",
)
FLOW = pacer(
    base_cycles="i8",
    delay_cycles="i8",
    busy_at="i8",
    sample_at="i8",
    credits="i8",  # the free share at the last sample
    samples="i8",
    starved="i8",
)


@kernel
def follow_credits(flow: Record, own: Record, credits: int) -> None:
    change, flow.credits = credits - flow.credits, credits
    flow.samples += 1
    flow.starved += credits == 0
    if credits < own.few_credits or change < -own.steep_fall:
        flow.delay_cycles = min(2 * flow.delay_cycles + 1, own.most_delay_cycles)
    elif credits > own.many_credits and change >= 0:
        flow.delay_cycles = max(flow.delay_cycles - 1, 0)


@kernel
def begin_phase(flow: Record, own: Record) -> None:
    if flow.starved << FRACTION_BITS > own.starved_often * flow.samples:
        flow.base_cycles += 1
    elif flow.starved << FRACTION_BITS < own.starved_seldom * flow.samples:
        flow.base_cycles = max(flow.base_cycles - 1, 1)
    flow.delay_cycles = flow.samples = flow.starved = 0
    flow.credits = ONE


@kernel
def react(event: Record, flow: Record, own: Record) -> None:
    """Adjust the stride. The timer calls this in each cycle in which the source has a packet."""
    if event.start:
        flow.base_cycles, flow.credits = 1, ONE
    elif not event.timer:
        return
    if event.now - flow.busy_at > own.phase_gap_cycles:
        begin_phase(flow, own)
    if event.now >= flow.sample_at:
        flow.sample_at = event.now + own.sample_cycles
        follow_credits(flow, own, (event.credits << FRACTION_BITS) // event.buffer_flits)
    flow.busy_at, flow.timer = event.now, event.now + 1
    flow.stride = (flow.base_cycles + flow.delay_cycles) * CYCLE
