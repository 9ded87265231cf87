"""Numba kernels that step routers over plain arrays. Nothing here imports nocsim."""
