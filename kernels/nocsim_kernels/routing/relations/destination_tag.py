"""Destination-tag routing: each stage sets a digit, highest first. The last leads to stage 0."""

from nocsim_kernels.routing.interface import Offer, Packet, Router, offer_links
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.routing import Routing


@kernel
def destination_tag(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    columns, goal = len(r.axis) - 1, packet.destination_router
    width = signed(r.axis[at(columns)].stride)
    stage, place = divmod(router.id, width)
    axis = r.axis[at(columns - 1 - stage)]
    change = goal // axis.stride % axis.length - place // axis.stride % axis.length
    following = (stage + 1) % columns * width + place + change * axis.stride
    offer_links(router, offer, following, following + 1, r.lower_vcs)
