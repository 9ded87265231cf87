"""Selective recovery: a destination takes packets in any order, and only lost ones are resent.

A packet is lost if one that was made after it has arrived, and it is later than reordering can
explain. An acknowledgement stands for all that had arrived when it was made. The source reads that
from the packets' cycles of arrival, of which those up to then can no longer change.
"""

from nocsim_kernels.core.clock import age
from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE

TO_RESEND = -1
"""The `made_at` of a packet that is to be resent."""
FORGETTING_BITS = 6


@kernel
def recent_most(most: int, sample: int) -> int:
    return max(sample, most - (most >> FORGETTING_BITS))


@kernel
def take_any_order(
    flow_list: Record, receiver: Record, packet: Record, header: Record, now: int
) -> bool:
    """Record a packet's arrival, in any order. Return whether the packet is new."""
    transit = age(header.made, now)
    if now - transit >= receiver.newest:
        receiver.newest, receiver.transit_cycles = now - transit, transit
    else:
        flow_list.reorder_cycles = max(flow_list.reorder_cycles, transit - receiver.transit_cycles)
    if packet.arrived_at:
        return False
    packet.arrived_at = now
    return True


@kernel
def report_arrivals(
    own: Record, flow_list: Record, receiver: Record, header: Record, now: int
) -> None:
    """Fill in an acknowledgement. It allows for twice the reordering that the node has seen."""
    allowance = max(own.reorder_cycles, 2 * flow_list.reorder_cycles)
    header.newest, header.overdue = receiver.newest, now - receiver.transit_cycles - allowance
    flow_list.reorder_cycles = recent_most(flow_list.reorder_cycles, 0)


@kernel
def is_missing(flow: Record, packet: Record) -> bool:
    return not 0 < packet.arrived_at <= flow.reported_at


@kernel
def find_losses(flow: Record, packets: Array, packet_flits: int, header: Record, now: int) -> None:
    """Mark for resending those of the sent `packets` that an acknowledgement shows to be lost."""
    newest, overdue = now - age(header.newest, now), now - age(header.overdue, now)
    while flow.missing < len(packets) and not is_missing(flow, packets[at(flow.missing)]):
        flow.missing += 1
    has_no_gap = flow.lost == NONE and flow.acknowledged <= signed(flow.missing) * packet_flits
    is_last_news = packets[len(packets) - 1].made_at <= newest
    flow.lost = flow.suspect = NONE
    for place in range(flow.missing, len(packets)):
        packet = packets[at(place)]
        if packet.made_at > newest and has_no_gap:
            break
        if packet.made_at > newest or not is_missing(flow, packet):
            continue
        if packet.made_at <= max(overdue, TO_RESEND):
            packet.made_at, flow.lost = TO_RESEND, place if flow.lost == NONE else flow.lost
        elif is_last_news and flow.suspect == NONE:
            flow.suspect, flow.suspect_at = place, now + packet.made_at - overdue


@kernel
def take_lost(flow: Record, packets: Array) -> int:
    """The number of the first packet that is to be resent."""
    first, flow.lost = signed(flow.lost), NONE
    for place in range(first + 1, len(packets)):
        if packets[at(place)].made_at == TO_RESEND and is_missing(flow, packets[at(place)]):
            flow.lost = place
            break
    return first


@kernel
def take_probe(flow: Record, packets: Array) -> int:
    """Choose the packet to resend when the timer expires. The answer to it shows further losses."""
    place = len(packets) - 1 if flow.suspect == NONE else flow.suspect
    while place > flow.missing and not is_missing(flow, packets[at(place)]):
        place -= 1
    return signed(place)
