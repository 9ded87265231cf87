"""Choosing once between two routes, by the flits that wait beyond their first ports."""

from nocsim_kernels.core.buffer import kind_of
from nocsim_kernels.core.shared_pool import credits_in_use
from nocsim_kernels.routing.legs import lengths
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, only_with
from nocsim_kernels.state.network import State
from nocsim_kernels.state.routing import ANOTHER_DRAW, FRESH, ONE_LOOK, THE_DETOUR


@only_with("looks_twice", otherwise=0)
def looks_again(s: State, in_port: int) -> int:
    look = s.routing.second_look
    return bool(look == ANOTHER_DRAW or (look != ONE_LOOK and in_port == FRESH))


@kernel
def queued_beyond(s: State, port: int) -> int:
    kind, used = kind_of(s, s.port[at(port)]), 0
    for v in range(1 << s.vc_bits):
        if kind.peer_vcs >> v & 1:
            used += credits_in_use(s, port << s.vc_bits | v, kind)
    return used


@only_with("looks_twice", otherwise=0)
def is_better(s: State, port: int, rival: int, header: Record) -> int:
    """Whether a head's second choice of port beats its first."""
    direct, detour = lengths(s.routing, header) if s.routing.second_look == THE_DETOUR else (1, 1)
    cost = detour * queued_beyond(s, port) + s.routing.bias_flits
    return bool(cost < direct * queued_beyond(s, rival))
