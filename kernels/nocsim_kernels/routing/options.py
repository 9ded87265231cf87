"""The list that relations fill."""

from nocsim_kernels.runtime.jit import at, kernel
from nocsim_kernels.state.routing import Routing

FRESH = -1
ANY_VC = 0xFFFFFFFF
LONE_VC = 32
"""Stands for the VC of a class that has too few for the routing, and so goes up*/down*."""


@kernel
def offer(r: Routing, count: int, port: int, vcs: int) -> int:
    r.option[at(count)].port, r.option[at(count)].vcs = port, vcs
    return count + 1


@kernel
def ports_of(r: Routing, router: int) -> range:
    return range(r.router[at(router)].first_port, r.router[at(router + 1)].first_port)
