"""HPCC: switches stamp each packet, and the sender scales its window by the fullest link's use."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.runtime.arrays import Record, record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.congestion import MOST_STAMPS, pacer
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import TIME_BITS
from nocsim_kernels.state.transport import STAMPS

CONSTANTS = record(
    target_utilization="i8",
    stages="i8",
    increase="i8",
    increase_share="i8",  # of the line rate, on top of that
    least_rate="i8",
    round_trip_cycles="i8",
)
FLOW = pacer(
    committed_rate="i8",
    commit_after="i8",  # the rate is next committed when more than this is acknowledged
    use="i8",  # of the fullest link
    stage="i8",
    **STAMPS,
)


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
        copy.hop_port[hop], copy.hop_kind[hop] = original.hop_port[hop], original.hop_kind[hop]
        copy.hop_cycle[hop], copy.hop_flits[hop] = original.hop_cycle[hop], original.hop_flits[hop]
        copy.hop_queue[hop] = original.hop_queue[hop]


@kernel
def measure_use(event: Record, flow: Record, round_trip: int) -> None:
    most, span = 0, 0
    for hop in range(event.stamps):
        cycles = age(signed(flow.hop_cycle[hop]), event.hop_cycle[hop])
        flits = age(signed(flow.hop_flits[hop]), event.hop_flits[hop])
        queue = min(signed(flow.hop_queue[hop]), event.hop_queue[hop])
        flit_time = event.hop_time[hop] << FRACTION_BITS - TIME_BITS
        if 0 < cycles < 2**31 and flow.hop_port[hop] == event.hop_port[hop]:
            use = flits * flit_time // cycles + queue * flit_time // round_trip
            if use > most:
                most, span = use, min(cycles, round_trip)
    flow.use += (most - flow.use) * span // round_trip


@kernel
def follow_use(event: Record, flow: Record, own: Record) -> None:
    rate = flow.committed_rate
    scales = flow.use >= own.target_utilization or flow.stage >= own.stages
    if scales:
        rate = rate * own.target_utilization // max(flow.use, 1)
    rate += own.increase + (flow.line_rate * own.increase_share + ONE - 1 >> FRACTION_BITS)
    flow.rate = max(min(rate, flow.line_rate), own.least_rate)
    if event.sequence > flow.commit_after:
        flow.committed_rate, flow.commit_after = flow.rate, event.next_sequence
        flow.stage = 0 if scales else flow.stage + 1


@kernel
def react(event: Record, flow: Record, own: Record) -> None:
    """Set the rate and the window. Measuring a link takes two stamps from it, in order."""
    if event.start:
        flow.rate, flow.committed_rate, flow.use = flow.line_rate, flow.line_rate, ONE
    elif event.ack:
        if flow.stamps and flow.stamps == event.stamps:
            measure_use(event, flow, own.round_trip_cycles)
            follow_use(event, flow, own)
        else:
            flow.commit_after = event.next_sequence
        copy_stamps(event, flow)
    flow.window = max(flow.rate * own.round_trip_cycles >> FRACTION_BITS, 1)
