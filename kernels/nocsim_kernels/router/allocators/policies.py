"""The built-in arbiters of `router.priority`. Each is written like a user's: the lowest wins."""

from nocsim_kernels.runtime.arrays import Array, Functions, Record
from nocsim_kernels.runtime.jit import kernel, signed


@kernel
def by_class(request: Record, now: int, state: Array) -> int:
    return signed(request.priority)


@kernel
def oldest_first(request: Record, now: int, state: Array) -> int:
    return signed(request.created)


@kernel
def longest_in_network(request: Record, now: int, state: Array) -> int:
    return signed(request.injected)


@kernel
def furthest_first(request: Record, now: int, state: Array) -> int:
    return -signed(request.hops)


POLICIES = Functions(enumerate((by_class, oldest_first, longest_in_network, furthest_first), 1))
"""The built-in arbiters, in the order of the values of `router.priority`."""
