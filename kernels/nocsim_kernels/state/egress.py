"""The records and arrays of egress queues: those of routers' outputs, and of nodes with a PIFO."""

from typing import NamedTuple

import numpy as np

from nocsim_kernels.runtime.arrays import Changing, record
from nocsim_kernels.state.scheduling import DESCRIPTOR

EGRESS_QUEUE = record(
    arrivals="i8",
    first="i4",  # the front slot of its first list, or NONE
    flits="i4",  # that it has yet to send, present or not
    pool="i4",
    places="i4",  # this and the next two: of an output queue
    places_taken="i4",
    spares_taken="u4",  # the lowest permitted VC of each packet that has a spare place
    vc_turn="u2",
    shared="?",  # it is part of a shared buffer
    whole_packets="?",  # a head waits for the credits of all its packet, or for all there are
)
POOL = record(fresh="i4", free="i4")
"""The slots of a router or a node's port: the first that is unused, and a list of freed ones."""


def slot_record(header: np.dtype[np.void]) -> np.dtype[np.void]:
    """The record of one packet in a queue."""
    return record(
        ready="i8",  # the first cycle in which its head may leave
        flits="i4",  # here now
        flits_left="i4",  # to send, here or not
        vc="i4",  # the output VC, or NONE until its head is sent
        permitted="u4",
        port="i4",
        origin="i4",  # the input VC that its flits count against, or NONE; at a node, its source
        next="i4",  # this and the next: in its list, which is a ring
        previous="i4",
        next_list="i4",
        bank="i4",  # of an approximate PIFO; or its tenant
        sibling="i4",  # in a shared buffer, a ring of a packet's copies
        spare="u4",  # its bit in `spares_taken`
        is_front="?",
        cuts_through="?",
        arrival="i8",  # its number among the queue's `arrivals`
        waited="i8",
        descriptor=DESCRIPTOR,
        header=header,
    )


class Egress(NamedTuple):
    adapts: bool  # a packet takes the shortest queue that its routing offers
    queue: Changing  # by port
    class_flits: Changing  # by output VC: the backlog whose lowest permitted VC it is
    pool: Changing
    slot: Changing
    storing: Changing  # a work list: input VCs whose packet has a place, in the slot `target`
