"""Minimal routing in a dragonfly. A packet moves to the upper VCs with its global link."""

from nocsim_kernels.routing.interface import Offer, Packet, Router, offer_links
from nocsim_kernels.runtime.jit import kernel, only_with, signed
from nocsim_kernels.state.routing import ANY_VC, FRESH, Routing


@kernel
def hierarchical(packet: Packet, router: Router, offer: Offer, r: Routing) -> None:
    size, goal = signed(r.axis[0].length), packet.destination_router
    group, goal_group = router.id // size, goal // size
    if group == goal_group:
        offer_links(router, offer, goal, goal + 1, kept_vcs(r, router.in_port, router.in_vc))
        return
    offer_links(router, offer, goal_group * size, (goal_group + 1) * size, r.upper_vcs)
    others, last = r.axis[1].length - 1, -1
    for turn in range(0 if offer.count else size * r.global_links // others):
        slot = turn * others + goal_group - (goal_group > group)
        gateway = group * size + slot // r.global_links
        if gateway != last:
            offer_links(router, offer, gateway, gateway + 1, r.lower_vcs)
        last = gateway


@only_with("keeps_vcs", otherwise=ANY_VC)
def kept_vcs(r: Routing, in_port: int, in_vc: int) -> int:
    """The VCs of the packet's present class, which it keeps within a group and to its node."""
    if not r.keeps_vcs:
        return ANY_VC
    return r.upper_vcs if in_port != FRESH and r.upper_vcs >> in_vc & 1 else r.lower_vcs
