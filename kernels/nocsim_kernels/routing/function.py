"""The interface of a user's routing function: what it sees beyond the built-in ones, and checks.

It numbers its class's VCs from 0, wherever those lie among the router's.
"""

from collections.abc import Callable, Iterable
from typing import Any

from numba import types

from nocsim_kernels.core.random import ROUTE, draw_for_packet, mix
from nocsim_kernels.routing.interface import Offer, Packet, Router, begin_call, ports_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.facade import array_property, facade
from nocsim_kernels.runtime.hooks import Interface, fail, hook_arguments, try_hook, whose
from nocsim_kernels.runtime.jit import at, by_type, function_only, kernel, signed
from nocsim_kernels.state.routing import ANY_VC, FRESH, Routing


@kernel
def _coordinate(r: Routing, router: int, dimension: int) -> int:
    return signed(r.function.cell[router, dimension]) if dimension < r.function.cell.shape[1] else 0


@kernel
def _in_all_planes(r: Routing) -> int:
    """The router's number across all planes, counted plane by plane."""
    routers = len(r.router) - 1
    return signed(
        r.call[0].plane_start // r.router[routers].first_port * routers + r.call[0].router
    )


@facade
class UsersPacket(Packet):
    source = property(lambda self: self.site.call[0].source)
    source_router = property(lambda self: signed(self.site.node[self.source].router))
    destination_x = property(lambda self: _coordinate(self.site, self.destination_router, 0))
    destination_y = property(lambda self: _coordinate(self.site, self.destination_router, 1))
    destination_z = property(lambda self: _coordinate(self.site, self.destination_router, 2))
    destination_coordinates = array_property(
        lambda self: (self.site.function.cell[self.destination_router],)
    )
    destination_die = property(lambda self: signed(self.site.function.die[self.destination_router]))
    traffic_class = property(lambda self: self.site.call[0].traffic_class)
    flits = property(lambda self: self.site.call[0].flits)
    hops = property(lambda self: self.site.call[0].hops)

    @property
    def word(self) -> int:
        return signed(self.site.call[0].word)

    @word.setter
    def word(self, value: int) -> None:
        self.site.call[0].word = value


@facade
class UsersRouter(Router):
    x = property(lambda self: _coordinate(self.site, self.id, 0))
    y = property(lambda self: _coordinate(self.site, self.id, 1))
    z = property(lambda self: _coordinate(self.site, self.id, 2))
    coordinates = array_property(lambda self: (self.site.function.cell[self.id],))
    die = property(lambda self: signed(self.site.function.die[self.id]))
    vcs = property(lambda self: signed(_own_vcs(self.site).count))
    in_vc = property(lambda self: self.site.call[0].in_vc % self.vcs)  # a wide link has more
    now = property(lambda self: self.site.call[0].now)
    state = array_property(lambda self: (self.site.function.state[_in_all_planes(self.site)],))

    @property
    def previous(self) -> int:
        port = self.site.call[0].in_port
        return -1 if port == FRESH else signed(self.site.function.link[port].upstream)

    def neighbour(self, port: int) -> int:
        if not 0 <= port < self.ports:
            fail("it asks for port {}, but the ports are 0 to {}", port, self.ports - 1)
        return signed(self.site.neighbour[self.first_port + port])

    def beside(self, x: int = 0, y: int = 0, z: int = 0) -> int:
        """The neighbour at this offset from the router's coordinates, or -1."""
        r = self.site
        for port in range(self.ports):
            other = self.neighbour(port)
            fits = other >= 0
            for dimension, steps in enumerate((signed(x), signed(y), signed(z))):
                error = (
                    _coordinate(r, other, dimension) - _coordinate(r, self.id, dimension) - steps
                )
                ring = r.function.ring[dimension]
                fits &= (error % ring if ring else error) == 0
            if fits:
                return other
        return -1

    def credits(self, next_router: int, vcs: Any = None) -> int:
        """The flits that those VCs of the links to a neighbour could take now."""
        r, mask, total = self.site, _real_vcs(self.site, _mask(self.site, vcs)), 0
        for port in range(self.ports):
            if next_router >= 0 and self.neighbour(port) == next_router:
                link = r.function.link[self.first_port + port]
                for vc in range(r.function.credits.shape[1]):
                    free = r.function.credits[port, vc] if self.now >= 0 else link.depth
                    total += signed(free) * ((mask & link.vcs) >> vc & 1)
        if r.function.explores:
            return _any_below(r, total + 1, next_router << 32 | mask)
        return total

    def random(self, count: int) -> int:
        """A number below `count`, drawn for this packet, this router and this call."""
        r, call = self.site, self.site.call[0]
        if count < 1:
            fail("it asks for a random number below {}", count)
        call.draws += 1
        if r.function.explores:
            return _any_below(r, count, -call.draws)
        return (mix(call.random ^ call.hops << 16 ^ call.draws) & 0x7FFFFFFFFFFFFFFF) % count


@facade
class UsersOffer(Offer):
    def port(self, port: int, mask: int = ANY_VC) -> None:
        r, call, router = self.site, self.site.call[0], UsersRouter(self.site)
        if router.neighbour(port) < 0:
            fail("it offers port {}, which leads to no router", port)
        if mask != ANY_VC and not 0 < mask < 1 << router.vcs:
            fail("it offers VCs other than 0 to {}, or none", router.vcs - 1)
        if call.offers == len(r.option):
            fail("it makes more than {} offers", call.offers)
        option = r.option[at(call.offers)]
        option.port, option.vcs = router.first_port + port, _real_vcs(r, mask)
        call.offers += 1

    def hop(self, next_router: int, vcs: Any = None) -> None:
        """Offer every link to a neighbour, on one VC or a range of them; by default on all."""
        r, router, first, links = self.site, UsersRouter(self.site), 0, 0
        for port in range(router.ports):  # with no branch, which could not be predicted
            links += r.neighbour[at(router.first_port + port)] == next_router
            first += links == 0
        if not links or next_router < 0:
            fail("it offers a hop to router {}, but no live link leads there", next_router)
        self.port(first, _mask(r, vcs))
        for port in range(first + 1, router.ports if links > 1 else 0):
            if r.neighbour[at(router.first_port + port)] == next_router:
                self.port(port, _mask(r, vcs))


def _mask(r: Routing, vcs: Any) -> int:
    """The bit mask of None, of one VC, or of a range or a tuple of VCs."""
    return ANY_VC if vcs is None else _bits(r, vcs if isinstance(vcs, Iterable) else (vcs,))


@by_type(_mask)
def _mask_by_type(r: Any, vcs: Any) -> Callable[..., int] | None:
    if isinstance(vcs, types.NoneType | types.Omitted):
        return lambda r, vcs: ANY_VC
    if isinstance(vcs, types.Integer | types.Boolean):
        return lambda r, vcs: _bits(r, (signed(vcs),))
    return lambda r, vcs: _bits(r, vcs)


@kernel
def _bits(r: Routing, vcs: Iterable[int]) -> int:
    mask = 0
    for vc in vcs:
        if not 0 <= vc < _own_vcs(r).count:
            fail("it names VC {}, but this packet's are 0 to {}", vc, _own_vcs(r).count - 1)
        mask |= 1 << signed(vc)
    return mask


@kernel
def _own_vcs(r: Routing) -> Record:
    return r.function.class_vcs[at(r.call[0].traffic_class)]


@kernel
def _real_vcs(r: Routing, mask: int) -> int:
    return signed(_own_vcs(r).mask if mask == ANY_VC else mask << _own_vcs(r).first)


@kernel
def _any_below(r: Routing, count: int, question: int) -> int:
    """The answer below `count` that the proof is trying. It is the same throughout one call."""
    call, asked = r.call[0], r.function.asked
    for place in range(min(call.questions, len(asked))):
        if asked[place].question == question:
            return signed(asked[place].answer)
    call.questions += 1
    if call.questions > len(asked):
        return 0
    new = asked[call.questions - 1]
    new.question, new.answers = question, count
    return signed(new.answer)


@function_only(otherwise=0)
def call_function(r: Routing, router: int, in_port: int, in_vc: int, header: Record) -> int:
    """Call the function to fill `option`, and return the count. A failure leaves a harmless one."""
    own = r.function.class_vcs[at(header.traffic_class)]
    call = begin_call(
        r, router, in_port, (in_vc - own.first) * (in_port != FRESH), signed(header.destination)
    )
    call.source, call.traffic_class = header.source, header.traffic_class
    call.flits, call.hops, call.word = header.flits, header.hops, header.word * (header.hops > 0)
    call.draws = call.questions = 0
    if r.function.draws:
        call.random = draw_for_packet(r, header, ROUTE, router)
    if not has_failed(r):
        word = call.word
        try_hook(r, 0)
        if not has_failed(r):
            header.word = call.word
            return signed(call.offers)
        call.word, call.offers, call.draws, call.questions = word, 0, 0, 0
        r.call[1] = call
    r.option[0].port, r.option[0].vcs = r.router[at(router)].first_port, own.mask
    for port in ports_of(r, router):
        r.option[0].port = port if r.neighbour[at(port)] >= 0 else r.option[0].port
    return 1


@hook_arguments
def _arguments(r: Routing) -> tuple[UsersPacket, UsersRouter, UsersOffer]:
    return UsersPacket(r), UsersRouter(r), UsersOffer(r)


@kernel
def _check_offers(r: Routing, returned: Any) -> None:
    call, offered = r.call[0], 0
    for place in range(call.offers):
        offered |= r.option[at(place)].vcs
    if not offered:
        fail("it offers nothing; call offer.hop(next_router)")
    if r.function.escape_vcs and not offered & r.function.escape_vcs:
        fail("it offers none of the routing's escape_vcs")
    if call.hops >= r.function.hop_limit:
        fail("the packet has made {} hops without arriving", call.hops)


ROUTING = Interface(
    ("packet", "router", "offer"),
    _arguments,
    _check_offers,
    lambda call: whose(call.router, call.now, call),
)


@function_only(otherwise=False)
def has_failed(r: Routing) -> bool:
    return bool(r.hooks.failed[0])


@function_only(otherwise=ANY_VC)
def class_vcs(r: Routing, header: Record) -> int:
    """The VCs that a packet's class may take on the link to its node."""
    return (
        signed(r.function.class_vcs[at(header.traffic_class)].mask) if len(r.hooks.hook) else ANY_VC
    )
