"""Pacing that needs no feedback: a fixed stride, or one that follows the router's credits."""

from nocsim_kernels.core.buffer import kind_of, port_of
from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed, transport_only
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import TIME_BITS, State
from nocsim_kernels.state.transport import CREDIT_GUIDED


@transport_only(otherwise=0)
def held_until(s: State) -> int:
    """Sources wait while routes are changed."""
    return signed(s.fabric.control[0].held_until)


@kernel
def next_time(pace: Record) -> int:
    return signed(pace.began + pace.flits * (pace.stride_time + (pace.delay_cycles << TIME_BITS)))


@transport_only(otherwise=True)
def may_begin(s: State, source: int, now: int) -> bool:
    is_early = (
        len(s.transport.pace) > 0 and next_time(s.transport.pace[at(source)]) >> TIME_BITS > now
    )
    return now >= held_until(s) and not is_early


@transport_only()
def keep_stride(s: State, source: int, flits: int, now: int) -> None:
    if len(s.transport.pace):
        pace = s.transport.pace[at(source)]
        pace.began, pace.flits = max(next_time(pace), now << TIME_BITS), flits


@kernel
def follow_credits(own: Record, pace: Record, credits: int) -> None:
    change, pace.credits = credits - pace.credits, credits
    pace.samples += 1
    pace.starved += credits == 0
    if credits < own.few_credits or change < -own.steep_fall:
        pace.delay_cycles = min(2 * pace.delay_cycles + 1, own.most_delay_cycles)
    elif credits > own.many_credits and change >= 0:
        pace.delay_cycles = max(pace.delay_cycles - 1, 0)


@kernel
def begin_phase(own: Record, pace: Record) -> None:
    if pace.starved << FRACTION_BITS > own.starved_often * pace.samples:
        pace.stride_time += CYCLE
    elif pace.starved << FRACTION_BITS < own.starved_seldom * pace.samples:
        pace.stride_time = max(pace.stride_time - CYCLE, CYCLE)
    pace.delay_cycles = pace.samples = pace.starved = 0
    pace.credits = ONE


@kernel
def free_credits(s: State, source: Record, node_port: int) -> int:
    """Their share in the output VC that the source's last packet took at its router."""
    entry = signed(s.port[at(node_port)].peer) << s.vc_bits | signed(source.vc)
    target = signed(s.vc[at(entry)].target)
    port = port_of(s, target)
    if not s.vc[at(entry)].permitted:  # none has been routed
        return ONE
    return (signed(s.vc[at(target)].credits) << FRACTION_BITS) // signed(
        kind_of(s, port).peer_depth
    )


@transport_only()
def sample_credits(s: State, index: int, node_port: int, now: int) -> None:
    """In each cycle in which the source has something to send."""
    source = s.source[at(index)]
    own = s.transport.traffic_class[at(source.traffic_class)]
    if own.scheme != CREDIT_GUIDED:
        return
    pace = s.transport.pace[at(index)]
    if now - pace.busy_at > own.phase_gap_cycles:
        begin_phase(own, pace)
    pace.busy_at = now
    if now >= pace.sample_at:
        pace.sample_at = now + own.sample_cycles
        follow_credits(own, pace, free_credits(s, source, node_port))
