"""Recovery for a multicast: each copy has a flow, and what it lacks is resent to it alone.

New packets come from the first copy's flow, and go down the tree. The others only keep count.
"""

from nocsim_kernels.nic.transport.flows import class_of, flow_of
from nocsim_kernels.nic.transport.recovery import packet_flits_of
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, multicast_only, signed
from nocsim_kernels.state.messages import FURTHER_COPY, NONE
from nocsim_kernels.state.network import State
from nocsim_kernels.state.transport import SELECTIVE


@multicast_only(otherwise=False)
def is_further_copy(s: State, number: int) -> bool:
    return bool(number < len(s.messages.root) and s.messages.root[at(number)] == FURTHER_COPY)


@multicast_only()
def send_to_copies(s: State, header: Record, flits: int, now: int) -> None:
    """If a new packet is of a multicast, address it to the tree and count it in each flow."""
    m, first = s.messages, signed(header.message)
    number, place = first + 1, header.sequence // packet_flits_of(s, first)
    while is_further_copy(s, number):
        message, flow = m.message[at(number)], flow_of(s, number)
        if not header.sequence:
            flow.is_open, flow.lost = True, NONE
        header.destination, message.ready = m.root[at(first)], m.message[at(first)].ready
        message.unsent -= flits
        flow.allowed, flow.suspect = header.sequence + flits, NONE
        if flow.sent == header.sequence:  # or else it has gone back, and will catch up
            flow.sent, flow.timer_from = flow.allowed, now
            flow.asked = flow.sent if header.signals else flow.asked
        if class_of(s, number).recovery == SELECTIVE:
            s.transport.packet[at(flow.first_packet + place)].made_at = now
        number += 1
