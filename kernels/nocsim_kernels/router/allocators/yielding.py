"""Who yields a VC to whom under a staged routing, so that an overload does not choke the network.

Round robin gives a node's VCs as many turns as a whole link's, so the nodes next to a bottleneck
would take all of it. A packet that enters the network therefore yields to those that are in it.

With `by_age`, a VC goes to the packet that has been in the network longest, and only once it has a
credit. A full VC would otherwise go to whichever head was there, ahead of all older ones to come.
That costs a cycle in a credit's round trip, which a lone stream through shallow VCs is spared.
"""

from nocsim_kernels.core.buffer import front_slot, kind_of, out_turn, port_of, with_credits
from nocsim_kernels.core.clock import age
from nocsim_kernels.core.eras import as_injected
from nocsim_kernels.router.borrowing import borrowed_vcs
from nocsim_kernels.router.offers import credits_needed
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, kernel, signed, yields_only
from nocsim_kernels.scheduling.reservation import is_lone
from nocsim_kernels.state.network import State

OLDEST = 0xFFFFFFFF


@yields_only(otherwise=lambda s, vc, free: free)
def vcs_worth_taking(s: State, vc: int, free: int) -> int:
    """Those of a head's free VCs that it asks for.

    It may have any that it would not wait in. It may wait only in its own layer's, and if it comes
    from a node, only in the first of those.
    """
    head = s.vc[at(vc)]
    if not (free and kind_of(s, port_of(s, head.target)).hop):
        return free
    header, port = s.header[at(front_slot(s, vc))], head.target >> s.vc_bits
    s = as_injected(s, header)
    if not s.routing.yields or is_lone(s, header):
        return free
    roomy = with_credits(s, port, free, credits_needed(s, port, header, False))
    own = signed(head.permitted) & ~borrowed_vcs(s, header)
    may_wait_in = free & (own if kind_of(s, port_of(s, vc)).hop else own & -own)
    if s.routing.by_age:
        best = roomy & own or roomy or with_credits(s, port, may_wait_in, 1)
        return best or may_wait_in * is_streaming(s, port, signed(header.flits))
    return roomy | may_wait_in


@kernel
def is_streaming(s: State, port: int, flits: int) -> bool:
    """Whether a packet fills a VC of an output, and all those in use went to one input port."""
    kind, lowest, highest = kind_of(s, s.port[at(port)]), 0xFFFF, 0
    if flits < kind.peer_depth:
        return False
    vcs = signed(kind.peer_vcs) & ~with_credits(s, port, -1, signed(kind.peer_depth))
    while vcs:
        turn = out_turn(s, port << s.vc_bits | trailing_zeros(vcs))
        winner = (turn - 1 & 0xFFFF) >> s.vc_bits
        lowest, highest, vcs = min(lowest, winner), max(highest, winner), without_first(vcs)
    return lowest == highest


@yields_only(otherwise=0)
def seniority(s: State, vc: int, now: int) -> int:
    """The age that counts for a head at the VC allocator."""
    if not s.routing.by_age:
        return 0
    header = s.header[at(front_slot(s, vc))]
    return OLDEST if is_lone(s, header) else signed(age(header.injected, now))


@yields_only(otherwise=0)
def youth(s: State, vc: int, now: int) -> int:
    """The same as a level, of which the lowest wins."""
    return OLDEST - seniority(s, vc, now) if s.routing.by_age else 0
