"""The thresholds of priority flow control."""

import math
from typing import NamedTuple

from nocsim.plan.ports import PortClass


class Thresholds(NamedTuple):
    pause_flits: int
    resume_flits: int
    headroom_flits: int


def headroom_needed(sender: PortClass, longest_packet: int) -> int:
    """A packet at each end, and what the link carries until a pause has taken effect.

    A replay buffer is sent in any case.
    """
    on_the_way = math.ceil(round(sender.round_trip * sender.out.flits_per_cycle, 6))
    return 2 * longest_packet + on_the_way + sender.replay_flits * sender.out.retries


def thresholds(port: PortClass, longest_packet: int) -> Thresholds | None:
    """Of a port's input, if it pauses its sender."""
    if not (pfc := port.back.pfc):
        return None
    sender, gap, resume = port.turned(), 2 * longest_packet, pfc.resume_flits
    if resume is None:
        in_a_round_trip = math.ceil(sender.round_trip * sender.out.flits_per_cycle)
        resume = max(pfc.pause_flits - gap, 0) if pfc.pause_flits else in_a_round_trip
    headroom = pfc.headroom_flits
    if headroom is None:
        headroom = headroom_needed(sender, longest_packet)
    return Thresholds(pfc.pause_flits or resume + gap, resume, headroom)


def lacks_headroom(port: PortClass, longest_packet: int) -> bool:
    own = thresholds(port, longest_packet) if port.is_switch else None
    return own is not None and own.headroom_flits < headroom_needed(port.turned(), longest_packet)
