"""Dimension order where links skip routers, as in a flattened butterfly or with express channels.

It takes the lower VCs, and the reverse order takes the upper, if there are any.
"""

from nocsim_kernels.routing.grid import next_dimension, offset
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import at, kernel
from nocsim_kernels.state.routing import FRESH, Routing


@kernel
def longest_stride(r: Routing, router: Router, there: int, dimension: int) -> int:
    """The port that goes furthest along a dimension without passing `there`."""
    steps, best, longest = offset(r, dimension, router.address, there), 0, 0
    for port in range(router.ports):
        other = router.neighbour(port)
        if other >= 0:
            stride = offset(r, dimension, router.address, r.router[at(other)].address)
            if stride * steps > 0 and longest < abs(stride) <= abs(steps):
                best, longest = port, abs(stride)
    return best


@kernel
def strides(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    for reverse, vcs in ((False, r.lower_vcs), (True, r.upper_vcs)):
        if vcs and (router.in_port == FRESH or vcs >> router.in_vc & 1):
            dimension = next_dimension(r, router.address, packet.address, reverse != r.backwards)
            offer.port(longest_stride(r, router, packet.address, dimension), vcs)
