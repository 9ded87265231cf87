"""Priority in the arbiters: a bid at a lower level goes before the turn."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, options_only, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.options import BY_AGE, BY_CLASS, BY_HOPS, EQUAL, LEVEL_BITS

LAST_LEVEL = (1 << LEVEL_BITS) - 1


@options_only()
def mark_packet(s: State, vc: int, header: Record) -> None:
    """Its header leaves with its head."""
    o = s.options
    if o.favour == BY_CLASS:
        o.mark[at(vc)] = o.class_level[at(header.traffic_class)]
    elif o.favour == BY_HOPS:
        o.mark[at(vc)] = LAST_LEVEL - min(header.hops, LAST_LEVEL)
    elif o.favour != EQUAL:
        o.mark[at(vc)] = header.created if o.favour == BY_AGE else header.injected


@options_only(otherwise=0)
def level_of(s: State, vc: int) -> int:
    o = s.options
    if o.favour == EQUAL:
        return 0
    if o.favour == BY_CLASS or o.favour == BY_HOPS:
        return signed(o.mark[at(vc)])
    return LAST_LEVEL - min(age(o.mark[at(vc)], o.moment[0].now + 1), LAST_LEVEL)
