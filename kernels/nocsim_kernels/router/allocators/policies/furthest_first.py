"""The packet that has made the most hops wins."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def furthest_first(request: Record, now: int, state: Array) -> int:
    return -signed(request.hops)
