"""Fat-tree routing: up by any port to a router that has the destination below it, then down."""

from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import at, kernel
from nocsim_kernels.state.routing import Routing


@kernel
def fat_tree(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    level, place = divmod(router.id, r.axis[len(r.axis) - 1].stride)
    axis = r.axis[at(level)]
    subtree, down_port = divmod(packet.destination // axis.stride, axis.length)
    if subtree == place // axis.stride:
        offer.port(down_port, r.lower_vcs)
    else:
        for up in range(axis.length):
            offer.port(axis.length + up, r.lower_vcs)
