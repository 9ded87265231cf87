"""The packet that left its node first wins."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def longest_in_network(request: Record, now: int, state: Array) -> int:
    return signed(request.injected)
