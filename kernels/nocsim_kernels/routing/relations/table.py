"""Routing by a table of [destination router, router]."""

from nocsim_kernels.routing.interface import Offer, Packet, Router
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.routing import Routing

PORT_BITS = 9
"""The low bits of an entry, which hold a router's port. The rest index `vc_sets`."""


@kernel
def row(r: Routing, goal: int, router: int) -> int:
    return goal * (len(r.router) - 1) + router


@kernel
def from_table(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    entry = signed(r.table[at(row(r, packet.destination_router, router.id))])
    offer.port(entry & (1 << PORT_BITS) - 1, r.vc_sets[at(entry >> PORT_BITS)])
