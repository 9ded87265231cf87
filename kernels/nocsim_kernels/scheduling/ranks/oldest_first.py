"""Oldest first: a packet's rank is the cycle of its creation."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def oldest_first(packet: Record, now: int, state: Array) -> int:
    return signed(packet.created)
