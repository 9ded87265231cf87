"""Where to find a message's flow, and the lists that a node keeps."""

from nocsim_kernels.jit import at, kernel
from nocsim_kernels.layout import Record, State


@kernel
def rules_for(s: State, number: int) -> Record:
    return s.fabric.traffic_class[at(s.post.message[at(number)].traffic_class)]


@kernel
def flow_of(s: State, number: int) -> Record:
    return s.fabric.flow[at(number + rules_for(s, number).first_flow)]


@kernel
def receipt_of(s: State, number: int) -> Record:
    return s.fabric.receipt[at(number + rules_for(s, number).first_flow)]


@kernel
def station_of(s: State, node: int, traffic_class: int) -> Record:
    return s.fabric.station[at(node), at(s.post.traffic_class[at(traffic_class)].place)]
