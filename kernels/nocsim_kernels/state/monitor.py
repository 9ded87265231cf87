"""The records and arrays of telemetry. An array is empty where its part is off."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Changing, Log, Scratch, SharedCounts, record

NO_CREDIT, NO_VC, LOST_SWITCH, LINK_BUSY = range(4)
PACKETS, HOPS = range(2)

PORT_MONITOR = record(
    stalls=("i8", 4),  # of its output, by cause
    queued="i8",
    source_queue="i8",
    buffered="i8",  # this and the next: of its input
    fullest="i8",
)
CANDIDATE = record(number="i4", is_slot="?", stage="u1", cause="u1", flits_left="i4", port="i4")
"""An input VC, or a slot of an output queue, that may move in this cycle."""

PACKET_ENTRY = record(
    arrived="i8",
    destination="i4",
    source="i4",
    traffic_class="i4",
    created="i8",
    injected="i8",
    hops="i4",
    flits="i4",
)
HOP_ENTRY = record(
    cycle="i8",
    source="i4",
    traffic_class="i4",
    created="i8",
    destination="i4",
    port="i4",  # that it left by, or -1 at its destination
    vc="i4",
    waiting_flits="i4",
    link_flits="i8",
)


class Monitor(NamedTuple):
    port: Changing
    nodes_per_row: int
    trace_chance: int  # in units of 2 ** -62
    candidate: Scratch  # scratch space, a thread's own

    # Each CPU thread has these to itself, and a GPU's threads share them
    latency_sum: SharedCounts  # by class, of all that have arrived
    matrix_packets: SharedCounts
    matrix_flits: SharedCounts
    matrix_latency: SharedCounts
    logged: Log  # by log: its entries so far
    packet_log: Log
    hop_log: Log
