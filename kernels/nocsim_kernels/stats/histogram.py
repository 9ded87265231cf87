"""The buckets in which times are counted."""

import numpy as np

from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.bits import leading_zeros
from nocsim_kernels.runtime.jit import kernel

OCTAVE_BITS = 7
"""The resolution: a doubling has 2 ** OCTAVE_BITS buckets, so none is wider than 1 part in 128."""
BUCKETS = (33 - OCTAVE_BITS) << OCTAVE_BITS


def bucket_edges() -> Array:
    """The least latency of each bucket, and then of the one that would follow."""
    buckets = np.arange(BUCKETS + 1)
    dropped_bits = np.maximum((buckets >> OCTAVE_BITS) - 1, 0)
    return np.asarray(buckets - (dropped_bits << OCTAVE_BITS) << dropped_bits)


@kernel
def bucket(cycles: int) -> int:
    dropped_bits = max(63 - leading_zeros(cycles | 1) - OCTAVE_BITS, 0)
    return (dropped_bits << OCTAVE_BITS) + (cycles >> dropped_bits)
