"""The flits and credits that are on the links, as a list that either engine can take over."""

from typing import NamedTuple

import numpy as np

from nocsim.engine.state.plane_bits import ones
from nocsim.engine.state.planes import whole_delays
from nocsim.plan import Plan
from nocsim.topology.network import Integers
from nocsim.topology.ports import vc_bits
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.network import NEVER, State
from nocsim_kernels.state.planes import LANES, PlaneState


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
    short = (
        kind,
        (port << state.vc_bits) + mail[found] - 1,
        now + (cycle - now & state.horizon_mask),
    )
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


def _ring_words(planes: PlaneState) -> Array:
    return planes.signal.view(np.int64).reshape(len(planes.signal), 2, -1)


def take_from_rings(plan: Plan, planes: PlaneState, now: int) -> Signals:
    """The signals in the vector engine's rings that have not arrived yet."""
    (slot, kind, v, lane), ports = ones(_ring_words(planes)), plan.ports
    number = np.searchsorted(planes.block["first_signal"], slot, "right") - 1
    cycle, row = np.divmod(slot - planes.block["first_signal"][number], planes.rows)
    sender = planes.port_at[(number * planes.rows + row) * LANES + lane]
    sent = now - 1 - (now - 1 - cycle & planes.block["cycle_mask"][number])
    arrival = sent + whole_delays(plan)[ports.kind[sender], kind]
    signals = kind, ports.peer[sender] << vc_bits(plan.network.most_vcs) | v, arrival
    return Signals._make(each[arrival >= now] for each in signals)


def put_in_rings(plan: Plan, planes: PlaneState, place: Integers, signals: Signals) -> None:
    port, v = np.divmod(signals.vc, 1 << vc_bits(plan.network.most_vcs))
    sender = plan.ports.peer[port]
    sent = signals.arrival - whole_delays(plan)[plan.ports.kind[sender], signals.kind]
    row, lane = np.divmod(place[sender].astype(int), LANES)
    block = planes.block[row // planes.rows]
    slot = block["first_signal"] + (sent & block["cycle_mask"]) * planes.rows + row % planes.rows
    np.bitwise_or.at(_ring_words(planes), (slot, signals.kind, v), 1 << lane)
