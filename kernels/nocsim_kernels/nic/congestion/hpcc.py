"""HPCC: switches stamp each packet, and the sender scales its window by the fullest link's use."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import TIME_BITS
from nocsim_kernels.state.transport import MOST_STAMPS


@kernel
def stamp(header: Record, number: int, port: Record, queue_flits: int, now: int) -> None:
    hop = at(header.stamps)
    if hop < MOST_STAMPS:
        header.hop_port[hop] = number
        header.hop_kind[hop], header.hop_cycle[hop] = port.kind, now
        header.hop_flits[hop], header.hop_queue[hop] = port.flits_sent, queue_flits
        header.stamps += 1


@kernel
def copy_stamps(original: Record, copy: Record) -> None:
    copy.stamps = original.stamps
    for hop in range(original.stamps):
        copy.hop_port[hop] = original.hop_port[hop]
        copy.hop_kind[hop], copy.hop_cycle[hop] = original.hop_kind[hop], original.hop_cycle[hop]
        copy.hop_flits[hop], copy.hop_queue[hop] = original.hop_flits[hop], original.hop_queue[hop]


@kernel
def measure_use(own: Record, flow: Record, header: Record, port_kind: Array) -> None:
    most, span, round_trip = 0, 0, own.round_trip_cycles
    for hop in range(header.stamps):
        cycles = age(signed(flow.hop_cycle[hop]), signed(header.hop_cycle[hop]))
        flits = age(signed(flow.hop_flits[hop]), signed(header.hop_flits[hop]))
        queue = signed(min(flow.hop_queue[hop], header.hop_queue[hop]))
        flit_time = port_kind[at(header.hop_kind[hop])].output_time << FRACTION_BITS - TIME_BITS
        if 0 < cycles < 2**31 and flow.hop_port[hop] == header.hop_port[hop]:
            use = flits * flit_time // cycles + queue * flit_time // round_trip
            if use > most:
                most, span = use, min(cycles, round_trip)
    flow.level += (most - flow.level) * span // round_trip


@kernel
def follow_use(own: Record, flow: Record, line_rate: int, commits: bool) -> None:
    scales = flow.level >= own.target_utilization or flow.timer_stage >= own.stages
    rate = (
        flow.target_rate * own.target_utilization // max(flow.level, 1)
        if scales
        else flow.target_rate
    )
    rate += own.increase + (line_rate * own.increase_share + ONE - 1 >> FRACTION_BITS)
    flow.rate = max(min(rate, line_rate), own.least_rate)
    if commits:
        flow.target_rate, flow.commit_after = flow.rate, flow.sent
        flow.timer_stage = 0 if scales else flow.timer_stage + 1


@kernel
def read_stamps(own: Record, flow: Record, header: Record, kinds: Array, line_rate: int) -> None:
    """It takes two stamps of one output, in order, to tell a rate."""
    if flow.stamps and flow.stamps == header.stamps:
        measure_use(own, flow, header, kinds)
        follow_use(own, flow, line_rate, header.sequence > flow.commit_after)
    else:
        flow.commit_after = flow.sent
    copy_stamps(header, flow)
