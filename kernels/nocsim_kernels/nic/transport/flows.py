"""Where to find a message's flow, and the lists that a node keeps."""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.fabric import FRACTION_BITS, ONE
from nocsim_kernels.state.network import State


@kernel
def rules_for(s: State, number: int) -> Record:
    return s.transport.traffic_class[at(s.messages.message[at(number)].traffic_class)]


@kernel
def flow_of(s: State, number: int) -> Record:
    return s.transport.flow[at(number + rules_for(s, number).first_flow)]


@kernel
def receipt_of(s: State, number: int) -> Record:
    return s.transport.receipt[at(number + rules_for(s, number).first_flow)]


@kernel
def station_of(s: State, node: int, traffic_class: int) -> Record:
    return s.transport.station[at(node), at(s.messages.traffic_class[at(traffic_class)].place)]


@kernel
def window_of(s: State, number: int) -> int:
    """In flits. By default, what the slower of the message's ends passes in a round trip."""
    own, message, rates = (
        rules_for(s, number),
        s.messages.message[at(number)],
        s.transport.line_rate,
    )
    rate = min(rates[at(message.source)], rates[at(message.destination)])
    return signed(own.window_flits or rate * own.round_trip_cycles + ONE - 1 >> FRACTION_BITS)
