"""The flits and credits that are on the links, as a list that either engine can take over."""

from typing import NamedTuple

import numpy as np

from nocsim.topology.network import Integers
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.network import NEVER, State


class Signals(NamedTuple):
    kind: Integers
    """FLITS or CREDITS."""
    vc: Integers
    """The VC that receives it."""
    arrival: Integers


def _mailboxes(state: State) -> Array:
    return state.mail.reshape(-1, 2, state.mail_stride)


def take_signals(state: State, now: int) -> Signals:
    """Empty the mailboxes and the lanes."""
    mail = _mailboxes(state)
    cycle, kind, port = found = np.nonzero(mail)
    short = kind, (port << state.vc_bits) + mail[found] - 1, now + (cycle - now & state.horizon_mask)
    mail[found] = 0

    slots = np.flatnonzero(state.lane_slot != NEVER)
    number = np.searchsorted(state.lane["first"], slots, "right") - 1
    port, stamps = state.lane["receiver"][number], state.lane_slot[slots]
    kind = number >= state.tile["credits"]["first_lane"][0]
    long = kind, port << state.vc_bits | stamps & 31, stamps >> 5
    state.lane_slot[slots] = NEVER
    state.lane["head"] = state.lane["tail"] = 0
    return Signals._make(map(np.append, short, long))


def put_signals(state: State, signals: Signals) -> None:
    """Fill the empty mailboxes and lanes."""
    kind, vc, arrival = signals
    port, v = np.divmod(vc, 1 << state.vc_bits)
    sender = state.port["peer"][port]
    long = state.port_kind["by_lane"][state.port["kind"][sender], kind] != 0
    _mailboxes(state)[arrival[~long] & state.horizon_mask, kind[~long], port[~long]] = v[~long] + 1

    number, stamps = state.lane_of[(sender * 2 + kind)[long]], (arrival << 5 | v)[long]
    order = np.lexsort((stamps, number))
    number, lane = number[order], state.lane
    behind = np.arange(len(number)) - np.searchsorted(number, number)
    state.lane_slot[lane["first"][number] + behind] = stamps[order]
    lane["tail"] = np.bincount(number, minlength=len(lane)) % lane["size"]
