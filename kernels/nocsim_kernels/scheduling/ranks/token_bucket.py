"""A shaper. A packet's rank is when it has its tokens; the state is when the bucket is full."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.state.network import TIME_BITS
from nocsim_kernels.state.scheduling import FAR


@kernel
def token_bucket(packet: Record, now: int, state: Array) -> int:
    state[0] = min(max(state[0], now << TIME_BITS) + packet.flits * packet.token_time, FAR)
    return max(now, -(signed(packet.bucket_time - state[0]) >> TIME_BITS))


@kernel
def refund(packet: Record, flits: int, state: Array) -> None:
    state[0] -= flits * packet.token_time
