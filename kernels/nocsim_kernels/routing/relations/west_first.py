"""The west-first turn model: no packet turns into the west."""

from nocsim_kernels.routing.grid import EAST, NORTH, offset
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.routing import Routing


@kernel
def west_first(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    east = offset(r, 0, router.address, packet.address)
    north = offset(r, 1, router.address, packet.address)
    if east:
        offer.port(EAST + (east < 0), r.lower_vcs)
    if north and east >= 0:
        offer.port(NORTH + (north < 0), r.lower_vcs)
