"""The records and arrays of flows, their feedback and their recovery."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Changing, Scratch, record
from nocsim_kernels.runtime.hooks import Hooks
from nocsim_kernels.state.congestion import MOST_STAMPS
from nocsim_kernels.state.messages import LONG_HEADER

NO_RECOVERY, GO_BACK_N, SELECTIVE = range(3)
MOST_DOUBLINGS = 6
"""The most times that a timeout doubles while it keeps expiring."""

SENDING, TIMER, INCOMING, TIMEOUT = range(4)
"""A flow's entries, and a node's heaps of them. They are keyed by when its next packet may begin,
by its scheme's timer, by the flits to come at its destination, and by when its timeout began."""
ENTRY_BITS = 2
HEAPS = TIMEOUT + MOST_DOUBLINGS + 1
"""Timeouts have a heap for each number of doublings."""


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
    data_hops="u2",  # this and the next, in feedback: of the last packet to arrive
    echo="u4",  # its `made`
    sequence="i4",  # its message's flits before it; in feedback, those received
    allowed="i4",  # in feedback, those granted
    made="u4",  # this and the next two are cycles modulo 2 ** 32
    newest="u4",  # in feedback: when the latest packet that has arrived was made
    overdue="u4",  # in feedback: a packet that was made by then should have arrived too
    **STAMPS,
)


TRANSPORT_CLASS = record(
    lane="i8",
    first_flow="i8",  # added to a message's number
    first_order="i8",  # likewise; or where its pairs of nodes begin
    counts_order="?",
    has_flows="?",
    hashes_flows="?",
    round_trip_cycles="i8",
    # Recovery
    recovery="i8",
    recovers_from="i8",  # the cycle; NEVER without recovery
    ack_flits="i8",
    timeout_cycles="i8",
    measures_timeout="?",  # from the round trip, while packets are under way
    reorder_cycles="i8",  # the least
    # What its pacing needs
    scheme="i8",  # its place among the built-in ones, or ~ its place among the hooks
    paces_flows="?",
    throttles="?",  # it paces each source instead
    acknowledges="?",  # every packet
    stamps="?",
    marks="?",
    notify_cycles="i8",
    overcommit="i8",  # flows that a destination grants to at once; 0 without grants
    window_flits="i8",  # of a grant; or 0, for what passes in a round trip
)


MARKING = record(mark_from="i8", mark_all_from="i8", mark_chance="i8")
"""ECN's two thresholds, in flits, and the chance of a mark at the second."""


FLOW = record(
    next_time="i8",
    timer_from="i8",
    reported_at="i8",  # when the latest acknowledgement was made
    suspect_at="i8",  # when the suspect counts as lost
    first_packet="i8",  # its place among the packets
    missing="i4",  # this and the next two number its packets: the first not known to have arrived
    suspect="i4",  # the first that is overtaken, if no further answer is due; or NONE
    lost="i4",  # the first to send again, or NONE
    unasked="i4",  # flits since it last asked for an acknowledgement
    sent="i4",  # this and the next three count the message's flits
    asked="i4",
    acknowledged="i4",
    allowed="i4",
    timeouts="u1",  # in a row
    is_open="?",
    probing="?",  # since a timeout, it has sent one packet and waits for the answer
)


RECEIVER = record(
    notify_at="i8",
    newest="i8",  # when the latest packet that has arrived was made
    transit_cycles="i8",  # of that packet
    received="i4",
    granted="i4",
    next_pending="i4",
    echo="u4",
    data_hops="u2",
    pending="u1",  # the signals of feedback that waits for the link
    begun="?",
    nacked="?",
    marked="?",  # since the last notice
    **STAMPS,
)
"""The receiving end of a message that has feedback. FLOW is its sending end."""


PACKET = record(made_at="i8", arrived_at="i8")
"""A packet under selective recovery. The source writes `made_at`, the destination `arrived_at`."""


FLOW_LIST = record(
    due="i8",  # when its next packet may begin
    timer="i8",  # the earliest of its flows
    round_trip_cycles="i8",  # the longest of late
    reorder_cycles="i8",  # likewise: by how much a packet came later than one made after it
    chosen="i4",
    first_heap="i4",  # its place among the entries
    first="i4",
    last="i4",
)
"""A node's open flows of one class. In the class of feedback, a list of those with some pending."""


ENTRY = record(key="i8", parent="i4", left="i4", right="i4")
"""A place in a heap. Without a parent, it is in none."""


class Transport(NamedTuple):
    traffic_class: Array
    marking: Array  # [class, kind of port], if any class is marked
    latest: Changing  # by flow: 1 + the last cycle of injection among its packets that have arrived
    constants: Array  # by class: those of its scheme
    pacer: Changing  # by source, if any class throttles; and then by flow
    first_flow_pacer: int
    event: Scratch
    blank_event: Array
    hooks: Hooks
    call: Scratch
    reads_outputs: Array  # by kind of port: whether a source sees its router's outputs' credits
    last_vc: Changing  # by source, if any throttles: of its last packet, among all its node's
    flow: Changing
    receiver: Changing
    packet: Changing
    flow_list: Changing  # [node, place]
    entry: Changing  # those of each flow, and then the heaps of each flow list
    line_rate: Array  # by node
    feedback_class: int
