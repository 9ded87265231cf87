"""The arrays behind links: mailboxes, lanes and gates."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nocsim.engine.ports import Ports
from nocsim.topology.network import UNWIRED, Integers
from nocsim_kernels.layout import CREDITS, FLITS, GATE, LANE, NEVER, TIME_BITS, Array

MOST_LOOKAHEAD = 4
LONGEST_MAILBOX = 32


@dataclass(frozen=True, eq=False)
class Links:
    """Which signals go by mailbox and which by lane.

    A sender may be up to a lookahead ahead of its receiver, so every ring holds that much more
    than its delay.
    """

    lookahead: int
    horizon: int
    by_lane: Array
    """[kinds, signal]"""
    lane: Array
    """Sorted by signal, then by receiver."""
    lane_signal: Integers

    def slots(self) -> int:
        return int(self.lane["size"].sum())


def plan_links(ports: Ports, vcs: int, longest_mailbox: int = LONGEST_MAILBOX) -> Links:
    delay = ports.kinds["delay"].astype(np.int64)
    lookahead = min(int(delay[delay > 0].min()), MOST_LOOKAHEAD)
    by_lane = (delay + lookahead > longest_mailbox) | (ports.width > 1)
    horizon = 1 << int(delay[~by_lane].max(initial=0) + lookahead - 1).bit_length()

    signal, receiver = np.nonzero(by_lane[ports.kind[ports.peer]].T & (ports.peer != UNWIRED))
    sender_kind = ports.kind[ports.peer[receiver]]
    flit_sender_kind = np.where(signal == FLITS, sender_kind, ports.kind[receiver])
    lane = np.zeros(len(receiver), LANE)
    lane["receiver"] = receiver
    lane["size"] = np.minimum(
        ((delay + lookahead) * ports.width)[sender_kind, signal],
        ports.kinds["peer_depth"][flit_sender_kind].astype(np.int64) * vcs,
    )
    lane["first"] = np.cumsum(lane["size"]) - lane["size"]
    return Links(lookahead, horizon, by_lane, lane, signal)


def link_state(ports: Ports, links: Links) -> dict[str, Any]:
    count = len(ports.peer)
    stride = -(-count // 64) * 64
    mail = np.zeros(links.horizon * len((FLITS, CREDITS)) * stride, np.uint8)
    lane_of = np.zeros(2 * count if len(links.lane) else 0, np.int32)
    lane_of[ports.peer[links.lane["receiver"]] * 2 + links.lane_signal] = np.arange(len(links.lane))
    paced = not np.isin(ports.kinds["output_time"], (0, 1 << TIME_BITS)).all()
    return {
        "mail": mail,
        "mail_words": mail.view(np.int64),
        "mail_stride": stride,
        "horizon_mask": links.horizon - 1,
        "lookahead": links.lookahead,
        "lane": links.lane,
        "lane_of": lane_of,
        "lane_slot": np.full(links.slots(), NEVER),
        "gate": np.zeros(count if paced or ports.width.max() > 1 else 0, GATE),
        "rounds": int(ports.width.max()),
    }
