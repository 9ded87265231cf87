"""The records that a scheme of congestion control sees."""

from typing import Any

import numpy as np

from nocsim_kernels.runtime.arrays import record

MOST_STAMPS = 5
UNLIMITED = 2**31 - 1
"""A window that never closes."""
LEAST_RATE = 1e-6
"""The least rate, in flits a cycle. A user's function that sets less pauses its flow."""

USER_EVENT = record(
    now="i8",
    source="i8",
    destination="i8",  # NONE where a whole source is paced
    packet_flits="i8",
    backlog="i8",
    in_flight="i8",
    credits="i8",  # this and the next: only for a source
    buffer_flits="i8",
    start="?",
    timer="?",
    sent="i8",  # the flits of a packet that has just begun
    timeout="?",  # and it went because no answer came
    ack="?",  # all that follows comes with feedback
    acknowledged="i8",
    round_trip="i8",
    hops="i8",
    marked="?",
    lost="?",
    stamps="i8",
    **dict.fromkeys(("hop_port", "hop_cycle", "hop_flits", "hop_queue"), ("i8", MOST_STAMPS)),
    hop_rate=("f8", MOST_STAMPS),  # only a user's function gets this filled in
)
"""What has happened to a flow or a source. `docs/congestion.md` describes each field."""

EVENT = record(
    **{name: USER_EVENT[name] for name in USER_EVENT.names or ()},
    hop_kind=("i8", MOST_STAMPS),
    hop_time=("i8", MOST_STAMPS),  # that the output takes for a flit
    sequence="i8",  # the flits that had arrived when the feedback left
    next_sequence="i8",  # the flits that have been sent
    granted="i8",  # beyond those acknowledged
)
"""The event that built-in schemes see, which has a few more fields."""


def pacer(**state: Any) -> np.dtype[np.void]:
    """The record of a flow or a source, with the fields in which a scheme keeps its state."""
    return record(
        rate="i8",  # sets the gap after a flow's packet as that is sent; 0 for none
        stride="i8",  # time for each flit of the last packet; a change takes effect at once
        window="i8",  # a packet may begin while fewer flits are unacknowledged
        timer="i8",  # the cycle of the next timer event, or NEVER
        line_rate="i8",  # 0 before the first event
        began="i8",  # this and the next: of the last packet
        flits="i8",
        **state,
    )


PACER = pacer(state=("i8", 16))
CONSTANTS = record(words=("i8", 12))
"""A pacer's record and a scheme's constants, each with room for those of any scheme."""

USER_FLOW = record(rate="f8", window="f8", timer="f8", line_rate="f8", state=("f8", 12))
USER_PACER = pacer(flow=USER_FLOW)
CALL = record(now="i8", event=USER_EVENT, hop_time=("i8", MOST_STAMPS), pacer=USER_PACER)
"""A call of a user's function, whose arguments are the event and the pacer's `flow`."""
