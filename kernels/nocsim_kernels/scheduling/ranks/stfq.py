"""Start-time fair queueing. The state is the finish tag of the flow's last packet."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def stfq(packet: Record, now: int, state: Array) -> int:
    start = max(packet.virtual_time, state[0])
    state[0] = start + packet.flits * packet.flit_cost
    return signed(start)


@kernel
def refund(packet: Record, flits: int, state: Array) -> None:
    state[0] -= flits * packet.flit_cost
