"""The arguments of a routing: the `packet`, the `router`, and its `offer` of ports.

The built-in relations and a user's function take the same three, and then their own parameters.
Each reads the thread's `call`, so a property that is not used costs nothing.
"""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.facade import facade
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.routing import FRESH, Routing


class _OfCall:
    def __init__(self, site: Routing) -> None:
        self.site = site


@facade
class Packet(_OfCall):
    @property
    def destination(self) -> int:
        return signed(self.site.call[0].destination)

    @property
    def destination_router(self) -> int:
        return signed(self.site.node[at(self.destination)].router)

    @property
    def address(self) -> int:
        """The destination's coordinates as bit fields, where the routing has `axis`."""
        return signed(self.site.node[at(self.destination)].address)


@facade
class Router(_OfCall):
    @property
    def id(self) -> int:
        return signed(self.site.call[0].router)

    @property
    def address(self) -> int:
        return signed(self.site.router[at(self.id)].address)

    @property
    def first_port(self) -> int:
        """The number that its port 0 has in the whole network."""
        return signed(self.site.router[at(self.id)].first_port)

    @property
    def ports(self) -> int:
        return signed(self.site.router[at(self.id + 1)].first_port) - self.first_port

    @property
    def in_port(self) -> int:
        """The port by which the packet came, or FRESH."""
        port = signed(self.site.call[0].in_port)
        return FRESH if port == FRESH else port - self.first_port

    @property
    def in_vc(self) -> int:
        return signed(self.site.call[0].in_vc)

    def neighbour(self, port: int) -> int:
        """The router across a port's link, or -1."""
        return signed(self.site.neighbour[at(self.first_port + port)])


@facade
class Offer(_OfCall):
    @property
    def count(self) -> int:
        return signed(self.site.call[0].offers)

    def clear(self) -> None:
        self.site.call[0].offers = 0

    def port(self, port: int, mask: int) -> None:
        """Offer a port of this router, and the VCs whose bits are set."""
        r, call = self.site, self.site.call[0]
        option = r.option[at(call.offers)]
        option.port, option.vcs = r.router[at(call.router)].first_port + port, mask
        call.offers += 1


@kernel
def ports_of(r: Routing, router: int) -> range:
    """A router's ports, as they are numbered in the whole network."""
    return range(r.router[at(router)].first_port, r.router[at(router + 1)].first_port)


@kernel
def offer_links(router: Router, offer: Offer, first: int, stop: int, vcs: int) -> None:
    """Offer each link to the routers from `first` up to `stop`."""
    for port in range(router.ports):
        if first <= router.neighbour(port) < stop:
            offer.port(port, vcs)


@kernel
def begin_call(r: Routing, router: int, in_port: int, in_vc: int, destination: int) -> Record:
    call = r.call[0]
    call.router, call.in_port, call.in_vc = router, in_port, in_vc
    call.destination, call.offers = destination, 0
    return call
