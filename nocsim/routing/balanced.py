"""Quick routes on any network, which spread uniform traffic evenly and cannot deadlock."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from nocsim.base.errors import InputError
from nocsim.routing.base import Routes, Routing, require_vcs
from nocsim.routing.link_ratings import BORROWING, Links
from nocsim.routing.memo import searched
from nocsim.routing.staged import MOST_ENTRIES, MOST_STRETCH, Balance, Balancer, fits
from nocsim.routing.stages import by_dies, by_direction, from_a_root
from nocsim.routing.up_down import UpDown
from nocsim.topology import Package, Topology
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.staged import NO_PORT

MOST_LAYERS = 4
GOOD_STRETCH = 1.025
"""Each layer takes VCs from the others, so another is tried only for routes slower than this."""
WORTH_OF_ORDER = 1.1
"""How much busier the busiest link may be on routes that go die by die, which block less."""


class TooLarge(InputError):
    """A network whose table would be over the limit."""


class Balanced(Routing):
    """A table of quick routes that spreads uniform traffic over gateways and round defects.

    A route goes die by die, or in dimension order, or else up*/down*. It may begin that order
    again, in a further layer of VCs. Each pair of nodes has one route.
    """

    kind: Literal["balanced"] = "balanced"

    def is_staged(self, topology: Topology, network: Network) -> bool:
        return len(network.channels()[0]) > 0

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        self.require_choice_of_routes(topology, network)
        if not self.is_staged(topology, network):
            return UpDown().routes(topology, network, vcs)
        if not fits(network, 2 * min(vcs, 2)):
            raise too_large(self.kind, network)
        has_order = isinstance(topology, Package) and not (topology.interposer or topology.io_die)
        return searched(_in_a_package if has_order else _anywhere, network, vcs, BORROWING)


def too_large(kind: str, network: Network) -> TooLarge:
    other = "shortest_path" if len(network.inputs_only) else "minimal_adaptive"
    return TooLarge(
        f"{kind} routing takes routers of up to {NO_PORT} ports, and a table of up to "
        f"{MOST_ENTRIES:,} entries, one for each node, router and stage, but this network has "
        f"{network.nodes:,} nodes and {network.routers:,} routers; use routing.kind = {other!r}"
    )


def die_by_die(network: Network, links: Links, vcs: int) -> Balancer | None:
    """The fewest rounds of stages die by die that connect the network, if any that fit do."""
    for rounds in range(1, MOST_LAYERS + 1):
        if (stages := by_dies(network, rounds)) and fits(network, len(stages)):
            balancer = Balancer(network, links, vcs, stages)
            if balancer.connects and balancer.route_all():
                return balancer
    return None


def _anywhere(network: Network, links: Links, vcs: int) -> Routes:
    return _with_warning(_first_good(network, links, vcs).balanced(), vcs)


def _in_a_package(network: Network, links: Links, vcs: int) -> Routes:
    """Go die by die if that is nearly as good as any way, since it best stands an overload."""
    found, ordered = _first_good(network, links, vcs).balanced(), die_by_die(network, links, vcs)
    if ordered and ordered.stretch <= MOST_STRETCH and ordered.layers <= vcs:
        own = ordered.balanced()
        found = own if own.peak <= WORTH_OF_ORDER * found.peak else found
    return _with_warning(found, vcs)


def _with_warning(found: Balance, vcs: int) -> Routes:
    """Within the usual stretch, one VC may still take some pairs off their die or the long way."""
    if found.stretch <= (MOST_STRETCH if vcs > 1 else 1.001):
        return found.routes
    warning = (
        f"routes take {found.stretch - 1:.1%} longer than the quickest, on average, so that they "
        f"cannot deadlock on {vcs} VC{'s' * (vcs > 1)}"
    )
    return replace(found.routes, warnings=(warning,))


def _first_good(network: Network, links: Links, vcs: int) -> Balancer:
    """The first list of stages whose routes are quick enough, or else the quickest."""
    tried: list[tuple[float, list[Integers]]] = []
    for stages in _candidates(network, vcs):
        if (balancer := Balancer(network, links, vcs, stages)).connects:
            tried.append((round(balancer.stretch, 2), stages))
            if balancer.stretch <= GOOD_STRETCH and balancer.route_all() and balancer.layers <= vcs:
                return balancer
    needed = []
    for _, stages in sorted(tried, key=lambda each: each[0]):
        if (balancer := Balancer(network, links, vcs, stages)).route_all():
            if balancer.layers <= vcs:
                return balancer
            needed.append(balancer.layers)
    require_vcs(vcs, min(needed, default=0), "balanced routing on these one-way links")
    raise too_large("balanced", network)


def _candidates(network: Network, vcs: int) -> Iterator[list[Integers]]:
    """Lists of stages, the best first. One round from a root connects any network."""
    counts = range(2, min(vcs, MOST_LAYERS) + 1)
    orders = [(by_direction(network), [*counts]), (from_a_root(network), [*counts, 1])]
    if len(network.inputs_only):
        orders.append((from_a_root(network, two_way_only=True), [1]))
    for sets, rounds in orders:
        yield from (sets * each for each in rounds if sets and fits(network, len(sets) * each))
