"""Under a staged routing, a packet may borrow the VCs of a link's earlier layers.

It takes one only if that is empty or has room for all of it, so it never waits behind another
packet there while it blocks the VC before. What it waits for is always a VC of its own stage or a
later one, and so is what any packet behind it waits for. The stages' order thus still rules out
deadlock, by Duato's condition.

A borrowed VC does not tell the packet's stage. From its first router to its last, the upper half of
the header's `hops` holds its stage on the link ahead, and the lowest VC of its own there.
"""

from nocsim_kernels.core.buffer import kind_of, port_of
from nocsim_kernels.core.eras import is_past
from nocsim_kernels.core.flow_control import own_lane
from nocsim_kernels.core.terminals import plane_start
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros
from nocsim_kernels.runtime.jit import at, kernel, signed, yields_only
from nocsim_kernels.scheduling.reservation import is_lone, real_vcs
from nocsim_kernels.state.network import State
from nocsim_kernels.state.routing import ANY_VC, HOP_BITS, IN_STAGE

STAGE_SHIFT = HOP_BITS + 8


@yields_only(otherwise=lambda s, header, in_vc: in_vc)
def vc_or_stage(s: State, header: Record, in_vc: int) -> int:
    """What the routing is told of the VC that a packet came by."""
    return IN_STAGE + (signed(header.hops) >> STAGE_SHIFT) if s.routing.borrows else in_vc


@kernel
def borrowed_vcs(s: State, header: Record) -> int:
    """The VCs that the routing numbers below a routed head's own, which are in earlier layers."""
    lowest = (signed(header.hops) >> HOP_BITS & 0xFF) * s.routing.borrows
    return real_vcs(s, header, (1 << lowest) - 1)


@yields_only()
def offer_earlier_layers(s: State, vc: int, header: Record, own: int) -> None:
    """Note the stage of a head that is routed to the VCs `own`, and permit it those below them.

    To route it again from that stage changes nothing. It borrows none if it has to stay in order,
    or if its era is past.
    """
    r, head = s.routing, s.vc[at(vc)]
    if not r.borrows or is_lone(s, header):
        return
    out, hops = port_of(s, head.target), signed(header.hops) & (1 << HOP_BITS) - 1
    if not kind_of(s, out).hop:
        header.hops = hops
        return
    lowest = trailing_zeros(own)
    stage = signed(r.stage_of_vc[at(out.peer - plane_start(s, header)), at(lowest)])
    header.hops = stage << STAGE_SHIFT | lowest << HOP_BITS | hops
    has_any_lane = own_lane(s, header.traffic_class, head.target >> s.vc_bits, ANY_VC) == ANY_VC
    if has_any_lane and not is_past(s, header):
        head.permitted |= borrowed_vcs(s, header)
