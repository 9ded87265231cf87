"""Watching the routers. Only the variants of the kernels that have a `Watch` hold any of this.

Nothing here writes to the network's state, so watching never changes a result.
"""
