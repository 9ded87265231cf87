"""What kernels need of Numba and of the processor. Nothing here knows of networks."""
