"""Least slack time first."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def lstf(packet: Record, now: int, state: Array) -> int:
    return signed(now + packet.slack)
