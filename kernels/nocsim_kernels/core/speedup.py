"""Speed-up: a router steps more than once a cycle, or a port has several ways through the switch.

Flits then queue for their link. They hold credits already, so the queue is only a later stamp.
"""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, options_only, signed
from nocsim_kernels.state.network import FLITS, TIME_BITS, State
from nocsim_kernels.state.options import STEPS


@options_only(otherwise=lambda s, now: now)
def first_step(s: State, now: int) -> int:
    return signed(now * s.options.speed // STEPS)


@options_only()
def begin_step(s: State, now: int, step: int) -> None:
    s.options.moment[0].now, s.options.moment[0].step = now, step


@options_only(otherwise=False)
def outruns_links(s: State) -> bool:
    return len(s.options.pace) > 0


@options_only(otherwise=lambda s, vc: vc >> s.vc_bits)
def way_in(s: State, vc: int) -> int:
    """The switch input that a VC uses. A port's VCs are spread over its ways."""
    within = vc & (1 << s.vc_bits) - 1
    return signed((vc >> s.vc_bits) * s.options.ways + within % s.options.input_ways)


@options_only(otherwise=lambda s, vc, target: target >> s.vc_bits)
def way_out(s: State, vc: int, target: int) -> int:
    """The switch output by which `vc` reaches `target`. Inputs are spread over a port's ways."""
    o, port = s.options, vc >> s.vc_bits
    within = port - o.way[at(port * o.ways)].first_port
    return signed((target >> s.vc_bits) * o.ways + within % o.output_ways)


@options_only(otherwise=lambda s, way: s.port[at(way)])
def turns_of(s: State, way: int) -> Record:
    return s.options.way[at(way)]


@kernel
def flit_wait(s: State, pace: Record, kind: Record, now: int) -> int:
    """The cycles that a flit queues for its link, after it crosses the switch in the next step."""
    crossed = now + (s.options.moment[0].step + 1 == first_step(s, now + 1))
    start = max(pace.flits_free, crossed << TIME_BITS)
    pace.flits_free = start + kind.output_time
    return signed((start >> TIME_BITS) - now - 1)


@kernel
def credit_wait(s: State, pace: Record, now: int) -> int:
    """The cycles that a credit queues for its link, which takes one step's credits a cycle."""
    if pace.credits_step != s.options.moment[0].step:
        pace.credits_free, pace.credits_step = (
            max(pace.credits_free, now) + 1,
            s.options.moment[0].step,
        )
    return signed(pace.credits_free - 1 - now)


@options_only(otherwise=0)
def queueing(s: State, port: int, kind: Record, signal: int, now: int) -> int:
    """How much later a signal leaves than it would without speed-up."""
    if port >= len(s.options.pace):
        return 0
    pace = s.options.pace[at(port)]
    return flit_wait(s, pace, kind, now) if signal == FLITS else credit_wait(s, pace, now)
