"""The records and arrays of fabrics."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Changing, record

FRACTION_BITS = 24
ONE = 1 << FRACTION_BITS
"""Shares, and rates in flits a cycle, count in units of 1 / ONE."""


FABRIC_KIND = record(
    pause_flits="i4",  # this and the next two: of each input VC; 0 where it returns credits
    resume_flits="i4",
    headroom_flits="i4",
    pool_flits="i4",  # of its switch
    pool_share="i8",
    loss_chance="i8",  # of a packet at its input, in units of 2 ** -63
    heeds_pauses="?",  # its output, instead of counting credits
    stores="?",  # whole packets, before it forwards them
    one_lane="?",
    queues_credits="?",
)

FABRIC_PORT = record(
    switch="i4",  # or NONE
    queued="i4",  # flits that its output has yet to send
    queue_sum="i8",  # over the cycles of the window
    queue_max="i8",
    pauses="i8",
    paused_cycles="i8",
    packets_lost="i8",  # at its input
    credits_free="i8",  # in turns, of which a cycle has one for each flit of the port's width
    dead="?",
)

INLET = record(
    held="i4",  # flits that are in the switch
    limit="i4",  # while it pauses its sender
    slot="i4",  # of the packet that is coming in, or NONE if that is lost
    flits_left="i4",
    traffic_class="u2",
    pausing="?",
)
QUEUE = record(paused_at="i8", first="i4", last="i4", flits="i4", paused="?", taken="?")
"""The input and the output half of a VC."""

SWITCH = record(fresh="i4", spare="i4", pooled="i4")
"""Its first slot that was never used, a list of those that are free again, and its pool's flits."""
SLOT = record(
    ready="i8",
    next="i4",
    inlet="i4",
    target="i4",
    flits="i4",  # present
    flits_left="i4",  # to send, present or not
    cuts_through="?",
)

CONTROL = record(held_until="i8", next_look="i8", events="i8", routes="i8", wanted="i8", dark="i8")
"""Kernels heed only the first: no packet begins before then. The rest is for timed changes."""


class Fabric(NamedTuple):
    adapts: bool

    # Switches and losses; or empty
    kind: Array
    port: Changing
    inlet: Changing  # by VC
    queue: Changing
    switch: Changing
    slot: Changing
    header: Changing  # by slot
    part: Changing  # by router: the part of the network that routes take it to be in, or NONE
    discarding: Changing  # a work list
    control: Changing
