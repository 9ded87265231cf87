"""VCs that a class keeps to itself.

Each group of VCs holds a whole copy of the routing's VC classes, so each is safe by itself.
"""

from nocsim_kernels.bits import trailing_zeros, without_first
from nocsim_kernels.buffer import front_slot, within_port
from nocsim_kernels.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.layout import Record, State


@scheduled_only(otherwise=0)
def barred_vcs(s: State, traffic_class: int) -> int:
    return ~signed(s.schedule.traffic_class[at(traffic_class)].vcs)


@scheduled_only(otherwise=-1)
def _stand_in(s: State, vc: int) -> int:
    if len(s.schedule.stand_in) == 1:
        return signed(s.schedule.stand_in[0, at(within_port(s, vc))])
    group = s.schedule.traffic_class[at(s.header[at(front_slot(s, vc))].traffic_class)].group
    return signed(s.schedule.stand_in[at(group), at(within_port(s, vc))])


@kernel
def routing_vc(s: State, vc: int) -> int:
    """The VC that the routing takes this one for, whose head is at its front."""
    stand_in = _stand_in(s, vc)
    return within_port(s, vc) if stand_in < 0 else stand_in


@scheduled_only(otherwise=0)
def _stood_for(s: State, header: Record, vcs: int) -> int:
    sets, real = s.schedule.stood_for, 0
    vcs &= (1 << sets.shape[1]) - 1
    while vcs:
        group = s.schedule.traffic_class[at(header.traffic_class)].group
        real |= signed(sets[at(group), at(trailing_zeros(vcs))])
        vcs = without_first(vcs)
    return real


@kernel
def real_vcs(s: State, header: Record, vcs: int) -> int:
    """The packet's own VCs, from those that the routing names."""
    return _stood_for(s, header, vcs) or vcs
