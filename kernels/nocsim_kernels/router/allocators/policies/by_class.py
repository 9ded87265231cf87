"""The class with the lowest `priority` wins."""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def by_class(request: Record, now: int, state: Array) -> int:
    return signed(request.priority)
