"""Nodes with several ports. A packet arrives by the one of the same number as it left by."""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, messages_only, signed
from nocsim_kernels.state.network import State


@messages_only(otherwise=0)
def further_ports(s: State) -> int:
    return signed(s.messages.further_ports)


@messages_only(otherwise=0)
def port_turn(s: State, node: int) -> int:
    return signed(s.messages.host[at(node)].port_turn)


@messages_only(otherwise=lambda s, endpoint, index: index)
def turn_keeper(s: State, endpoint: Record, index: int) -> int:
    """The source that holds this one's VC pointer. Sources that never interleave share one."""
    return index if s.messages.interleaves else signed(endpoint.first_source)


@messages_only(otherwise=0)
def plane_start(s: State, header: Record) -> int:
    """The first port of the packet's plane: an offset to routing's, which are all in plane 0."""
    return signed(s.messages.plane_start[at(header.port)])


@messages_only(otherwise=lambda s, port, destination, header: port)
def own_port(s: State, port: int, destination: int, header: Record) -> int:
    """Map a port that the routing names to the packet's own plane or destination port."""
    if header.port and destination >= 0 and port == s.messages.terminal[0, at(destination)]:
        return signed(s.messages.terminal[at(header.port), at(destination)])
    return port + plane_start(s, header)
