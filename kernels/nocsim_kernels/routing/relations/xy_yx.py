"""Dimension order on the lower VCs, or its reverse on the upper. A packet keeps to one."""

from nocsim_kernels.routing.grid import along, next_dimension
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import kernel
from nocsim_kernels.state.routing import FRESH, Routing


@kernel
def xy_or_yx(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    here, there = router.address, packet.address
    for backwards, vcs in ((False, r.lower_vcs), (True, r.upper_vcs)):
        if router.in_port == FRESH or vcs >> router.in_vc & 1:
            along(r, offer, here, there, next_dimension(r, here, there, backwards), vcs)
