"""The routes from which multicast trees are made. This runs on the CPU, before a run."""

from nocsim_kernels.routing.choice import choose
from nocsim_kernels.runtime.arrays import Array, record
from nocsim_kernels.runtime.jit import entry_point
from nocsim_kernels.state.routing import Routing

HOP = record(router="i8", in_port="i8", in_vc="i8", port="i8", vcs="i8")


@entry_point
def take_hops(r: Routing, hops: Array, headers: Array) -> None:
    """Fill in each packet's port and VCs. If it could adapt, they are its escape."""
    for index in range(len(hops)):
        hop = hops[index]
        hop.port, hop.vcs, _ = choose(r, hop.router, hop.in_port, hop.in_vc, headers[index], 0)
