"""Reserved VCs, which a class keeps to itself.

Each group of VCs holds a whole copy of the routing's VC classes, so each is safe by itself.
"""

from nocsim_kernels.core.buffer import within_port
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.state.network import State


@scheduled_only(otherwise=0)
def barred_vcs(s: State, traffic_class: int) -> int:
    return ~signed(s.schedule.traffic_class[at(traffic_class)].vcs)


@scheduled_only(otherwise=False)
def is_lone(s: State, header: Record) -> bool:
    return bool(s.schedule.traffic_class[at(header.traffic_class)].lone)


@scheduled_only(otherwise=-1)
def _stand_in(s: State, v: int) -> int:
    return signed(s.schedule.stand_in[at(v)])


@kernel
def routing_vc(s: State, vc: int) -> int:
    """The number by which the routing knows this VC."""
    stand_in = _stand_in(s, within_port(s, vc))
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
