"""The records and arrays of router options, which are the same at every router."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Changing, Scratch, record

WORMHOLE, CUT_THROUGH, STORE_AND_FORWARD = range(3)
STEPS = 1000
"""The fixed-point 1 of internal speed-up."""
OUT, IN, THROUGH, WON, WON_LATE = range(5)
"""A bid's standing: lost, still in, past its first arbiter, or won in the first pass or later."""
UNMATCHED = -1

WAY = record(
    input_held_until="i8",  # steps
    output_held_until="i8",
    holder="i4",  # the input VC that holds its input
    first_port="i4",  # this and the next: of its router
    radix="i4",
    in_turn="u2",
    out_turn="u2",
    vc_turn="u2",
)
"""One of a port's ways into and out of the switch."""
PACE = record(flits_free="i8", credits_free="i8", credits_step="i8")
"""The link queues of a port whose switch can outrun its link."""
MOMENT = record(now="i8", step="i8")


class Options(NamedTuple):
    # Speed-up
    speed: int  # steps in STEPS cycles
    input_ways: int
    output_ways: int
    ways: int  # the more of those
    way: Changing  # [port, way], flattened
    pace: Changing  # by port of a router; empty without speed-up
    holds: bool

    # Allocation
    vc_allocator: int
    switch_allocator: int
    vc_iterations: int
    switch_iterations: int

    # Buffers
    switching: int
    shared_flits: int
    in_use: Changing  # by output VC; empty unless buffers are shared
    pool_in_use: Changing  # by port

    # A thread's own
    moment: Scratch
    standing: Scratch  # by bid
    partner: Scratch  # by arbiter: its bid in the matching
    trail: Scratch  # by arbiter: how a search reached it
