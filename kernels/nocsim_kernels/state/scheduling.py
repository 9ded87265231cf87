"""The records and arrays of scheduling."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Changing, Counts, Scratch, SharedCounts, record
from nocsim_kernels.runtime.hooks import Hooks

IDEAL, STRICT_BANKS, INTERLEAVED = range(3)
"""The queue structures: a true PIFO, SP-PIFO, and parallel PIFOs that are visited in turn."""
STATE_WORDS = 4
"""The integers of state that a user's function has for each flow at each port."""
FAR = 2**61
"""The greatest magnitude of a rank."""

PACKET = record(
    source="i8",
    destination="i8",
    traffic_class="i8",
    flits="i8",
    hops="i8",
    created="i8",
    priority="i8",
    weight="f8",
    flit_cost="i8",  # inversely as the weight
    deadline="i8",
    slack="i8",
    virtual_time="i8",
    token_time="i8",  # to earn one flit, and to fill the bucket, in units of 2 ** -TIME_BITS
    bucket_time="i8",
)
"""What a rank program sees."""

CLASS = record(
    packet=PACKET,  # with the fields that all its packets share; `deadline` counts from creation
    first_flow="i8",  # its places among a port's flows
    flows="i8",
    hashed="?",  # it has more sources than places
    vcs="u4",
    group="i4",
    lone="?",  # its VCs are too few for the routing, so it goes up*/down* and never adapts
)

POLICY = record(program="i8", function="i8", flit_cost="i8", shapes="?")
"""The rank program of one tenant of one scheduler."""
SCHEDULER = record(
    first_policy="i8",
    tenants="i8",
    words="i8",  # of state for each flow
    window="i8",  # packets of each source that a node ranks
    structure="i8",
    banks="i8",
    ranges="i8",
    balancers="i8",
    update_every="i8",
)

QUEUE = record(
    scheduler="i4",  # or -1, for round robin
    first_tenant="i4",
    first_word="i8",
    descriptors="i8",  # given out so far
    favourite="i4",  # the input VC with the best descriptor in this allocation, or -1
    newcomer="i4",  # the input VC with the best descriptor among the heads last being routed here
    first_counter="i8",
    bank_turn="u2",
)
"""The scheduling state of one port's output."""

TENANT = record(virtual_time="i8", tag="i8", last_tag="i8", backlog="i8")
"""A tenant at a port. `tag` orders tenants; the first keeps `last_tag`, the highest served."""
MOST_ARREARS = 64
"""The flits that a tenant which was held back may catch up on."""
DESCRIPTOR = record(rank="i8", number="i8", ranked_at="i8", port="i4", tenant="i4")
ERRORS = record(inversions="i8", rank_error_sum="i8", rank_error_max="i8")
CALL = record(packet=PACKET, now="i8", state=("i8", STATE_WORDS), rank="i8", router="i8")


class Schedule(NamedTuple):
    hooks: Hooks
    scheduler: Array
    policy: Array
    tenant_of: Array  # [scheduler, class]
    traffic_class: Array
    ranks_compare: bool  # a rank means the same at every port, so that inputs can go by it too
    trees: bool  # some scheduler has several tenants
    shapers: bool

    queue: Changing
    tenant: Changing
    flow_state: Changing
    descriptor: Changing  # by input VC
    waited: Changing  # by header: the cycles that its packet has lost, less those since injection;
    # empty unless some rank goes by slack
    counter: Changing  # the state of the hardware approximations
    queued: Changing  # by source: its packets in the node's queue

    # With reserved VCs, routing works on a few VCs that stand for each group's own.
    stand_in: Array  # by VC
    stood_for: Array  # [group, stand-in]: a set of VCs; empty without reservations

    # A thread's own
    call: Scratch  # a rank program's arguments
    errors: Counts
    error_histogram: SharedCounts
