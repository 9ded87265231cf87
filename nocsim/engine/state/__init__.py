"""From a plan to the kernels' arrays."""
