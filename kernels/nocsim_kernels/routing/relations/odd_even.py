"""The odd-even turn model: no turn out of the east in even columns, nor into the west in odd."""

from nocsim_kernels.routing.grid import EAST, NORTH, WEST, coordinate, offset
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.routing import Routing


@kernel
def odd_even(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    east = offset(r, 0, router.address, packet.address)
    north = offset(r, 1, router.address, packet.address)
    odd = coordinate(r.axis[0], router.address) % 2 == 1
    if east and not (east == 1 and north and odd):
        offer.port(EAST + (east < 0), r.lower_vcs)
    if north and (odd or router.in_port != WEST if east > 0 else not (east and odd)):
        offer.port(NORTH + (north < 0), r.lower_vcs)
