"""Routing on concentrated meshes, butterflies and dragonflies.

Each relation works out the next router, and finds its port among the neighbours.
"""

from nocsim_kernels.routing.grid import next_dimension, offset
from nocsim_kernels.routing.options import ANY_VC, FRESH, offer, ports_of
from nocsim_kernels.runtime.jit import at, full_only, kernel, signed
from nocsim_kernels.state.routing import BUTTERFLY, HIERARCHICAL, STRIDES, Routing


@kernel
def offer_links(r: Routing, count: int, router: int, first: int, stop: int, vcs: int) -> int:
    """Offer each link to the routers from `first` up to `stop`."""
    for port in ports_of(r, router):
        if first <= r.neighbour[at(port)] < stop:
            count = offer(r, count, port, vcs)
    return count


@kernel
def longest_stride(r: Routing, router: int, there: int, dimension: int) -> int:
    """The port that goes furthest along a dimension without passing `there`."""
    here, best, longest = r.router[at(router)].address, 0, 0
    steps = offset(r, dimension, here, there)
    for port in ports_of(r, router):
        other = r.neighbour[at(port)]
        if other >= 0:
            stride = offset(r, dimension, here, r.router[at(other)].address)
            if stride * steps > 0 and longest < abs(stride) <= abs(steps):
                best, longest = port, abs(stride)
    return best


@kernel
def strides(r: Routing, router: int, there: int, in_port: int, in_vc: int) -> int:
    """Dimension order on the lower VCs, and its reverse on the upper if there are any."""
    count = 0
    for reverse, vcs in ((False, r.lower_vcs), (True, r.upper_vcs)):
        if vcs and (in_port == FRESH or vcs >> in_vc & 1):
            here = r.router[at(router)].address
            dimension = next_dimension(r, here, there, reverse != r.backwards)
            count = offer(r, count, longest_stride(r, router, there, dimension), vcs)
    return count


@kernel
def destination_tag(r: Routing, router: int, goal: int) -> int:
    """Each stage sets a digit of the place, the highest first. The last stage is the first."""
    columns = len(r.axis) - 1
    width = signed(r.axis[at(columns)].stride)
    stage, place = divmod(router, width)
    axis = r.axis[at(columns - 1 - stage)]
    change = goal // axis.stride % axis.length - place // axis.stride % axis.length
    following = (stage + 1) % columns * width + place + change * axis.stride
    return offer_links(r, 0, router, following, following + 1, r.lower_vcs)


@kernel
def to_gateways(r: Routing, group: int, router: int, goal_group: int) -> int:
    """Offer the way to each router of the group that links to the goal's."""
    size, others = r.axis[0].length, r.axis[1].length - 1
    count, last = 0, -1
    for turn in range(size * r.global_links // others):
        slot = turn * others + goal_group - (goal_group > group)
        gateway = group * size + slot // r.global_links
        if gateway != last:
            count, last = offer_links(r, count, router, gateway, gateway + 1, r.lower_vcs), gateway
    return count


@full_only(otherwise=ANY_VC)
def kept_vcs(r: Routing, in_port: int, in_vc: int) -> int:
    """Within a dragonfly's group a packet keeps its class of VCs, even on the link to its node."""
    if r.relation != HIERARCHICAL:
        return ANY_VC
    return r.upper_vcs if in_port != FRESH and r.upper_vcs >> in_vc & 1 else r.lower_vcs


@kernel
def hierarchical(r: Routing, router: int, goal: int, in_port: int, in_vc: int) -> int:
    """A packet moves to the upper VCs with its global link."""
    size = r.axis[0].length
    group, goal_group = router // size, goal // size
    if group == goal_group:
        return offer_links(r, 0, router, goal, goal + 1, kept_vcs(r, in_port, in_vc))
    count = offer_links(r, 0, router, goal_group * size, (goal_group + 1) * size, r.upper_vcs)
    return count if count else to_gateways(r, group, router, goal_group)


@full_only(otherwise=0)
def has_stages_ahead(r: Routing, in_port: int) -> int:
    """A packet crosses a whole butterfly, even to a node on its own router."""
    return r.relation == BUTTERFLY and in_port == FRESH


@full_only(otherwise=0)
def high_radix(r: Routing, router: int, goal: int, in_port: int, in_vc: int) -> int:
    if r.relation == STRIDES:
        return strides(r, router, r.router[at(goal)].address, in_port, in_vc)
    if r.relation == BUTTERFLY:
        return destination_tag(r, router, goal)
    return hierarchical(r, router, goal, in_port, in_vc)
