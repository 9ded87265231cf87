"""Shortest remaining processing time: the packet with the fewest flits."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def srpt(packet: Record, now: int, state: Array) -> int:
    return signed(packet.flits)
