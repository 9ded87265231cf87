"""Accessors for a message's flow, pacer and receiver, and for a node's lists of flows."""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import State
from nocsim_kernels.state.transport import ENTRY_BITS


@kernel
def class_of(s: State, number: int) -> Record:
    return s.transport.traffic_class[at(s.messages.message[at(number)].traffic_class)]


@kernel
def flow_of(s: State, number: int) -> Record:
    return s.transport.flow[at(number + class_of(s, number).first_flow)]


@kernel
def pacer_row(s: State, number: int) -> int:
    return signed(s.transport.first_flow_pacer + number + class_of(s, number).first_flow)


@kernel
def pacer_of(s: State, number: int) -> Record:
    return s.transport.pacer[at(pacer_row(s, number))]


@kernel
def receiver_of(s: State, number: int) -> Record:
    return s.transport.receiver[at(number + class_of(s, number).first_flow)]


@kernel
def entry_of(s: State, number: int, kind: int) -> int:
    return signed((number + class_of(s, number).first_flow << ENTRY_BITS) + kind)


@kernel
def owner_of(own: Record, entry: int) -> int:
    """The message of that class to which an entry belongs."""
    return signed((entry >> ENTRY_BITS) - own.first_flow)


@kernel
def flow_list_of(s: State, node: int, traffic_class: int) -> Record:
    return s.transport.flow_list[at(node), at(s.messages.traffic_class[at(traffic_class)].place)]


@kernel
def window_of(s: State, number: int) -> int:
    """The flits of a grant. By default, what the slower of the ends passes in a round trip."""
    own, message = class_of(s, number), s.messages.message[at(number)]
    rates = s.transport.line_rate
    rate = min(rates[at(message.source)], rates[at(message.destination)])
    return signed(own.window_flits or rate * own.round_trip_cycles + ONE - 1 >> FRACTION_BITS)
