"""The time that a node takes over a message: in its engines, and in its memory if it is one.

A memory serves in order, and works on a packet while its flits cross the node's link.
"""

from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import Messages
from nocsim_kernels.state.network import TIME_BITS


@kernel
def cycle_after(time: int) -> int:
    return signed(time + CYCLE - 1 >> TIME_BITS)


@kernel
def overlap(host: Record, flits: int) -> int:
    """The time for which the memory and the link both work on a packet."""
    return signed((flits - 1) * min(host.memory_flit_time, host.link_flit_time))


@kernel
def read(m: Messages, node: int, flits: int, now: int) -> int:
    """Read a packet from a node's memory. Return the first cycle in which it can begin to leave."""
    host = m.host[at(node)]
    if not host.memory_flit_time:
        return now
    host.memory_free = max(host.memory_free, now << TIME_BITS) + flits * host.memory_flit_time
    return cycle_after(host.memory_free - overlap(host, flits))


@kernel
def write(m: Messages, node: int, flits: int, now: int) -> int:
    """Write a packet whose tail has just arrived to memory. Return the cycle in which that ends."""
    host = m.host[at(node)]
    if not host.memory_flit_time:
        return now
    begun = max(host.memory_free, (now << TIME_BITS) - overlap(host, flits))
    host.memory_free = begun + flits * host.memory_flit_time
    return cycle_after(host.memory_free)


@kernel
def take_in(m: Messages, node: int, served: int, now: int) -> int:
    """Charge the cost of receiving a message. Return the cycle in which it is complete."""
    host = m.host[at(node)]
    begun = max(host.receiver_free, now << TIME_BITS)
    host.receiver_free = begun + m.receive_time
    return signed(max(cycle_after(begun), served) + m.receive_cycles + host.memory_cycles)
