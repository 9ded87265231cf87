"""The time that a node takes over a message: in its engines, and in its memory if it is one."""

from nocsim_kernels.clock import CYCLE
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import TIME_BITS
from nocsim_kernels.messages.layout import Post


@kernel
def access(p: Post, node: int, flits: int, now: int) -> int:
    """The cycle by which a node has read or written so many flits, after all before them."""
    host = p.host[at(node)]
    if not host.memory_flit_time:
        return now
    host.memory_free = max(host.memory_free, now << TIME_BITS) + flits * host.memory_flit_time
    return signed(host.memory_free + CYCLE - 1 >> TIME_BITS)


@kernel
def take_in(p: Post, node: int, flits: int, now: int) -> int:
    """The cycle in which a message that has arrived is complete."""
    host = p.host[at(node)]
    begun = max(host.receiver_free, now << TIME_BITS)
    host.receiver_free = begun + p.receive_time
    received = (begun + CYCLE - 1 >> TIME_BITS) + p.receive_cycles
    return signed(access(p, node, flits, received) + host.memory_cycles)
