"""The records and arrays of congestion control and recovery."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Changing, record
from nocsim_kernels.state.messages import LONG_HEADER

MOST_STAMPS = 5


UNLIMITED = 2**31 - 1


UNPACED, STRIDE, CREDIT_GUIDED, WINDOW, GRANTS, DCQCN, HPCC = range(7)
"""The schemes of pacing. Those from WINDOW on need feedback."""


NO_RECOVERY, GO_BACK_N, SELECTIVE = range(3)


ACKNOWLEDGES, CONGESTED, GO_BACK = 1, 2, 4
"""A header's signals. On data, ACKNOWLEDGES asks for an answer, and CONGESTED is a mark."""


STAMPS = {
    "stamps": "u1",  # one from each switch so far
    "hop_port": ("u4", MOST_STAMPS),  # the output
    "hop_kind": ("u2", MOST_STAMPS),
    "hop_cycle": ("u4", MOST_STAMPS),
    "hop_flits": ("u4", MOST_STAMPS),  # that it has sent
    "hop_queue": ("u4", MOST_STAMPS),
}
"""In-band telemetry. Counts are modulo 2 ** 32."""


FABRIC_HEADER = record(
    **{name: LONG_HEADER[name] for name in LONG_HEADER.names or ()},
    signals="u1",
    sequence="i4",  # its message's flits before it; in feedback, those received
    allowed="i4",  # in feedback, those granted
    made="u4",  # this and the next two are cycles modulo 2 ** 32
    newest="u4",  # in feedback: when the latest packet that has arrived was made
    overdue="u4",  # in feedback: a packet that was made by then should have arrived too
    **STAMPS,
)


TRANSPORT_CLASS = record(
    scheme="i8",
    lane="i8",
    first_flow="i8",  # added to a message's number
    first_order="i8",  # likewise; or where its pairs of nodes begin
    counts_order="?",
    has_flows="?",
    hashes_flows="?",
    acknowledges="?",  # every packet, for its pacing
    # Recovery
    recovery="i8",
    recovers_from="i8",  # the cycle; NEVER without recovery
    ack_flits="i8",
    timeout_cycles="i8",
    measures_timeout="?",  # from the round trip, while packets are under way
    reorder_cycles="i8",  # the least
    # Strides
    stride_time="i8",
    sample_cycles="i8",
    phase_gap_cycles="i8",
    most_delay_cycles="i8",
    few_credits="i8",
    many_credits="i8",
    steep_fall="i8",
    starved_often="i8",
    starved_seldom="i8",
    # Windows and grants
    window_flits="i8",  # or 0, for what passes in a round trip
    overcommit="i8",
    # Rates
    least_rate="i8",
    increase="i8",
    increase_share="i8",  # of the node's rate, on top of that
    stages="i8",
    hyper_increase="i8",
    gain="i8",
    notify_cycles="i8",
    alpha_cycles="i8",
    increase_cycles="i8",
    increase_flits="i8",
    mark_from="i8",
    mark_all_from="i8",
    marks_by_time="?",  # those two are cycles of the marking port's sending, and not flits
    mark_chance="i8",
    target_utilization="i8",
    round_trip_cycles="i8",
)


PACE = record(
    began="i8",  # this and the next: of its last packet
    flits="i8",
    stride_time="i8",
    delay_cycles="i8",
    busy_at="i8",
    sample_at="i8",
    credits="i8",  # the share at the last sample
    samples="i8",
    starved="i8",
)
"""One for each source."""


FLOW = record(
    next_time="i8",
    timer_from="i8",
    reported_at="i8",  # when the latest acknowledgement was made
    suspect_at="i8",  # when the suspect counts as lost
    first_packet="i8",  # its place among the packets
    rate="i8",
    target_rate="i8",  # under HPCC, the rate as last committed
    level="i8",  # DCQCN's alpha, or HPCC's use of the fullest link
    alpha_at="i8",
    increase_at="i8",
    next="i4",
    missing="i4",  # this and the next two number its packets: the first not known to have arrived
    suspect="i4",  # the first that is overtaken, if no further answer is due; or NONE
    lost="i4",  # the first to send again, or NONE
    unasked="i4",  # flits since it last asked for an acknowledgement
    sent="i4",  # this and the next four count the message's flits
    asked="i4",
    acknowledged="i4",
    allowed="i4",
    commit_after="i4",
    counted_flits="i4",
    timer_stage="i4",
    count_stage="i4",
    timeouts="u1",  # in a row
    **STAMPS,
)


RECEIPT = record(
    notify_at="i8",
    newest="i8",  # when the latest packet that has arrived was made
    transit_cycles="i8",  # of that packet
    received="i4",
    granted="i4",
    next_owed="i4",
    next_incoming="i4",
    owed="u1",  # signals
    begun="?",
    complained="?",
    marked="?",  # since the last notice
    **STAMPS,
)
"""A message that has feedback, as its source and as its destination know it."""


PACKET = record(made_at="i8", arrived_at="i8")
"""Under selective recovery. The source writes the first, and the destination the second."""


STATION = record(
    due="i8",
    round_trip_cycles="i8",  # the longest of late
    reorder_cycles="i8",  # likewise: by how much a packet came later than one made after it
    chosen="i4",
    first="i4",
    last="i4",
    first_incoming="i4",
)
"""Beside each send_queue: a list of its open flows, or of those that it owes feedback."""


class Transport(NamedTuple):
    traffic_class: Array
    latest: Changing  # by flow: 1 + the last cycle of injection among its packets that have arrived
    pace: Changing
    flow: Changing
    receipt: Changing
    packet: Changing
    station: Changing  # [node, place]
    line_rate: Array  # by node
    feedback_class: int
