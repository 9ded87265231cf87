"""Routing by a table with a part for each stage of a route.

A stage is a set of links, on VCs of its own, within which routes close no cycle. A packet's VC
or else its header tells its stage, and it never goes back to an earlier one.
"""

from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.routing import FRESH, IN_STAGE, Routing

NO_PORT = 255


@kernel
def staged(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    first, stage = router.first_port, 0
    if router.in_vc >= IN_STAGE:
        stage = router.in_vc - IN_STAGE
    elif router.in_port != FRESH:
        stage = signed(r.stage_of_vc[at(first + router.in_port), at(router.in_vc)])
    port = signed(r.staged_port[at(packet.destination), at(stage), at(router.id)])
    if port != NO_PORT:
        is_last = router.neighbour(port) == packet.destination_router
        kind = (2 * packet.destination_router + is_last) & r.stage_vcs.shape[2] - 1
        vcs = r.stage_vcs[at(first + port), at(stage), at(kind)]
        for beside in range(r.parallel[at(first + port)]):
            offer.port(port + beside, vcs)
