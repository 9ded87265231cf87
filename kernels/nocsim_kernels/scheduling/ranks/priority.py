"""Strict priority between classes."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def priority(packet: Record, now: int, state: Array) -> int:
    return signed(packet.priority)
