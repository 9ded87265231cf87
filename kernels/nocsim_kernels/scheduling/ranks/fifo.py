"""First in, first out."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel


@kernel
def fifo(packet: Record, now: int, state: Array) -> int:
    return now
