"""From the kernels' counters to a result's tables."""
