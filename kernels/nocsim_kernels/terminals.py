"""Nodes with several ports. A packet arrives by the one of the same number as it left by."""

from nocsim_kernels.jit import at, kernel, messages_only, signed
from nocsim_kernels.layout import Record, State


@messages_only(otherwise=0)
def further_ports(s: State) -> int:
    return signed(s.post.further_ports)


@messages_only(otherwise=0)
def port_turn(s: State, node: int) -> int:
    return signed(s.post.host[at(node)].port_turn)


@messages_only(otherwise=0)
def _offset(s: State, port: int, destination: int, header: Record) -> int:
    terminal = s.post.terminal
    if header.port and destination >= 0 and port == terminal[0, at(destination)]:
        return signed(terminal[at(header.port), at(destination)] - port)
    return 0


@kernel
def own_port(s: State, port: int, destination: int, header: Record) -> int:
    """The port that a packet takes where the routing names this one."""
    return port + _offset(s, port, destination, header)
