"""Dimension-order routing on a mesh or a torus.

On a ring, a packet above its destination takes the upper VCs. It keeps its class along a two-way
ring, where no route is long enough to close a circle. On a one-way ring the class changes where
the ring wraps.
"""

from nocsim_kernels.routing.grid import along, coordinate, next_dimension
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import at, kernel
from nocsim_kernels.state.routing import Routing


@kernel
def dimension_order(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    here, there = router.address, packet.address
    dimension, upper = next_dimension(r, here, there, r.backwards), False
    if r.wraps:
        if router.in_port >> 1 == dimension and not r.one_way:
            upper = r.upper_vcs >> router.in_vc & 1 == 1
        else:
            axis = r.axis[at(dimension)]
            upper = coordinate(axis, here) > coordinate(axis, there)
    along(r, offer, here, there, dimension, r.upper_vcs if upper else r.lower_vcs)
