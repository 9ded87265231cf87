"""The VCs that the packets of past eras may yet take, found anew between two cycles.

Such a packet's route is settled, so it can be followed with the routers' own `route`. A claim
can then lapse, but never come back.
"""

from nocsim_kernels.core.buffer import across, front_slot, kind_of, port_of, within_port
from nocsim_kernels.core.eras import era_of, link_vcs
from nocsim_kernels.link.losses import has_no_way
from nocsim_kernels.router.route import route
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, egress_queued_only, entry_point, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import GRANTED, IDLE, WAITING, State


@kernel
def way_on(s: State, vc: int, header: Record, now: int) -> tuple[int, int]:
    """The output and the VCs that a packet will get at an input VC, which is left as it was."""
    head, own = s.vc[at(vc)], s.eras.vc[at(vc)]
    before = head.target, head.permitted, own.withheld
    route(s, vc, header, now)
    way = signed(head.target) >> s.vc_bits, signed(head.permitted)
    head.target, head.permitted, own.withheld = before
    return way


@kernel
def claim(s: State, port: int, vcs: int, era: int) -> int:
    """Claim those of an output's `vcs` that lead to another router, and return them."""
    vcs = unseen = vcs & link_vcs(s, port)
    while unseen:
        own = s.eras.vc[at(port << s.vc_bits | trailing_zeros(unseen))]
        own.claimed_by, unseen = min(signed(own.claimed_by), era), without_first(unseen)
    return vcs


@kernel
def claim_from_input(s: State, vc: int, header: Record, now: int) -> None:
    """Claim a packet's route from an input VC on. A set of several VCs has one way on from all."""
    era, hops = era_of(s, header), header.hops
    while True:
        port, offered = way_on(s, vc, header, now)
        vcs = claim(s, port, offered, era)
        if not vcs:
            break
        vc = across(s, port << s.vc_bits | trailing_zeros(vcs))
    header.hops = hops  # in which `route` may have moved its stage on


@kernel
def claim_from_output(s: State, port: int, vcs: int, header: Record, now: int) -> None:
    """Claim the VCs that a packet has been routed to, and its route from each."""
    vcs = claim(s, port, vcs, era_of(s, header))
    while vcs:
        claim_from_input(s, across(s, port << s.vc_bits | trailing_zeros(vcs)), header, now)
        vcs = without_first(vcs)


@kernel
def count_if_old(s: State, header: Record) -> bool:
    era = era_of(s, header)
    s.eras.era[at(era)].heads += 1
    return bool(era < s.eras.live[0].newest)


@kernel
def claim_for_input(s: State, vc: int, now: int) -> None:
    """Claim for the packets whose heads are in an input VC, or on the link to it."""
    holder, own = s.vc[at(vc)], s.eras.vc[at(vc)]
    sent = s.eras.vc[at(across(s, vc))].headers_sent
    ring, slots = front_slot(s, vc) - signed(holder.front), kind_of(s, port_of(s, vc)).header_slots
    for place in range(signed(sent) - signed(own.headers_popped) & 0xFFFFFFFF):
        header = s.header[at(ring + (signed(holder.front) + place) % signed(slots))]
        stage = IDLE if place else signed(holder.stage)
        has_head = stage == IDLE or WAITING <= stage <= GRANTED
        if not (has_head and count_if_old(s, header)) or has_no_way(s, vc, header):
            continue
        if stage == GRANTED:
            target = signed(holder.target)
            claim_from_output(s, target >> s.vc_bits, 1 << within_port(s, target), header, now)
            continue
        if stage == WAITING:  # it may have been adapting, and now has to settle
            port, vcs = way_on(s, vc, header, now)
            holder.target, holder.permitted, own.withheld = port << s.vc_bits, vcs, 0
        claim_from_input(s, vc, header, now)


@egress_queued_only()
def claim_for_queues(s: State, ports: int, now: int) -> None:
    for slot in s.egress.slot:
        has_head = slot.flits_left > 0 and slot.vc == NONE and slot.port < ports
        if has_head and count_if_old(s, slot.header):
            claim_from_output(s, signed(slot.port), signed(slot.permitted), slot.header, now)


@entry_point
def renew_claims(s: State, now: int) -> None:
    """Count the heads of each live era, and renew the claims of those that are past."""
    live, ports = s.eras.live[0], len(s.port) - len(s.endpoint)
    for era in s.eras.era[at(live.oldest) : at(live.newest + 1)]:
        era.heads = 0
    for own in s.eras.vc:
        own.claimed_by = live.newest
    for vc in range(ports << s.vc_bits):
        if port_of(s, vc).peer >= 0:
            claim_for_input(s, vc, now)
    claim_for_queues(s, ports, now)
