"""What a routing needs to know of each link: how long it takes, and how much it carries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nocsim.topology.capacity import capacity
from nocsim.topology.network import Integers, Network
from nocsim.topology.ports import TO_ROUTER, describe_ports

Reals = NDArray[np.float64]

PACKET_FLITS = 4
"""The length of packet that links are rated for, so that routes do not depend on the traffic."""


class Layering(NamedTuple):
    """What a link loses when layers share out its VCs."""

    flits_a_vc: float
    """The share of a flit a cycle that one VC carries among others, as its heads wait at hops."""
    opening_cost: float
    """In hops, of a further layer on a full link, where it takes a VC from the others."""


APART, BORROWING = Layering(0.34, 4.0), Layering(0.5, 1.0)


class Links(NamedTuple):
    """Figures for each of `Network.channels()`."""

    cycles: Reals
    """For a head, with the next router; and between dies, for the tail to follow."""
    capacity: Reals
    vc_capacity: Reals
    """Of one VC in as many as every router has."""
    first: Integers
    """The first of the links that run beside it and are like it, which may be itself."""
    opening_cost: float


def rate_links(network: Network, layering: Layering = APART) -> Links:
    ports, start, end = network.channels()
    described = describe_ports(network, PACKET_FLITS, PACKET_FLITS)
    figures = np.ones((len(described.classes), 4))
    for row, port in zip(figures, described.classes, strict=True):
        if port.role == TO_ROUTER:
            whole = capacity(port, PACKET_FLITS)
            one = min(port.peer_depth / port.round_trip, layering.flits_a_vc / port.peer.period)
            one = whole if port.is_switch else one * (port.peer_vcs // network.fewest_vcs)
            tail = (PACKET_FLITS - 1) * max(1 / port.out.flits_per_cycle - port.own.period, 0)
            row[:] = port.flit_delay + port.turned().head_wait, tail, whole, min(one, whole)
    cycles, tail, whole, one = figures[described.kind[ports]].T
    number = np.arange(len(ports))
    traits = np.column_stack([start, end, network.link[ports], ports - number])
    is_first = np.diff(traits, axis=0, prepend=-1).any(axis=1)
    first = np.maximum.accumulate(number * is_first)
    cycles = cycles + tail * (network.die[start] != network.die[end])
    return Links(cycles, whole, one, first, layering.opening_cost)
