"""Up*/down* routing on any graph: no packet goes up after it has gone down."""

from nocsim_kernels.routing.grid import offset
from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.routing.relations.table import row
from nocsim_kernels.runtime.jit import at, kernel
from nocsim_kernels.state.routing import FRESH, Routing


@kernel
def is_below(r: Routing, router: int, other: int) -> bool:
    return bool(r.label[at(router)].rank > r.label[at(other)].rank)


@kernel
def up_down(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    """Offer every port on a shortest up*/down* route.

    `table` is [goal, router, 2]: the hops left while still free to climb, and once descending.
    """
    here, goal = router.id, packet.destination_router
    descending = router.in_port != FRESH and is_below(r, here, router.neighbour(router.in_port))
    hops = r.table[at(2 * row(r, goal, here) + descending)]
    for port in range(router.ports):
        other = router.neighbour(port)
        if other >= 0:
            down = is_below(r, other, here)
            if down >= descending and r.table[at(2 * row(r, goal, other) + down)] < hops:
                offer.port(port, r.lower_vcs)


@kernel
def up_down_tree(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    """Route without a table: down into a subtree with the goal, or else up, closer if possible."""
    place, best = r.label[at(packet.destination_router)].first, 1
    for port in range(router.ports):
        other = router.neighbour(port)
        if other >= 0:
            if is_below(r, other, router.id):
                merit = 3 * (r.label[at(other)].first <= place < r.label[at(other)].stop)
            else:
                merit = 1 + is_closer(
                    r, r.router[at(other)].address, router.address, packet.address
                )
            if merit > best:
                offer.clear()
            if merit >= best:
                offer.port(port, r.lower_vcs)
                best = merit


@kernel
def is_closer(r: Routing, one: int, other: int, there: int) -> bool:
    gain = 0
    for dimension in range(len(r.axis)):
        gain += abs(offset(r, dimension, other, there)) - abs(offset(r, dimension, one, there))
    return gain > 0
