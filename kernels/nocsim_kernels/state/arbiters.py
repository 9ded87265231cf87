"""The records and arrays of priority arbiters."""

from typing import NamedTuple

from nocsim_kernels.runtime.arrays import Array, Changing, Scratch, record
from nocsim_kernels.runtime.hooks import Hooks

_PACKET = (
    "source",
    "destination",
    "traffic_class",
    "priority",
    "flits",
    "hops",
    "created",
    "injected",
)
REQUEST = record(
    **dict.fromkeys(
        (*_PACKET, "arrived", "flits_left", "router", "in_port", "in_vc", "out_port"), "i8"
    ),
    weight="f8",
    for_vc="?",  # or else for the switch
    granted="?",
)
"""What an arbiter's function sees."""
ARBITER_CALL = record(request=REQUEST, now="i8", rank="i8", output="i8")
CONTENDER = record(rank="i8", next="i8")
ROUTER_LISTS = 256
"""The number of lists of contenders. A router uses the list of its number modulo this."""


class Arbiters(NamedTuple):
    policy: int  # among the built-in ones, or -1 for a user's function, or 0 for none
    hooks: Hooks
    tells_grants: bool
    traffic_class: Array  # a request with the fields that all its packets share
    class_level: Array  # from 0, which goes first at a node
    class_levels: int
    request: Changing  # by input VC, as its header leaves with its head
    level: Changing  # by input VC: the contenders of its router that rank before it
    state: Changing  # [output port, for the switch or a VC, word]
    call: Scratch
    contender: Scratch
    first: Scratch  # of each list of contenders
