"""Stateless integer random numbers, each a hash of the seed, node, class, cycle and purpose."""

from collections.abc import Callable
from typing import Any

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, by_type, kernel, signed, unsigned
from nocsim_kernels.state.routing import Routing

PACKET_GAP, BURST, SILENCE, DESTINATION, BIT_ERROR, WAYPOINT, ROUTE, TRACE = range(8)
LENGTH, SHARE, NODE_PORT, MARK, LOSS = range(16, 21)
"""The purposes of random draws, each with a stream of its own."""
DRAW_BITS = 31


@kernel
def mix(value: int) -> int:
    """SplitMix64's output function."""
    z = unsigned(value)
    z = (z ^ z >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    z = (z ^ z >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return signed(z ^ z >> unsigned(31))


@kernel
def draw(seed: int, node: int, traffic_class: int, cycle: int, purpose: int) -> int:
    """63 random bits."""
    stream = mix(seed ^ (node << 32 | traffic_class << 16 | purpose))
    counter = unsigned(stream) + unsigned(cycle) * unsigned(0x9E3779B97F4A7C15)
    return mix(signed(counter)) & 0x7FFFFFFFFFFFFFFF


def entropy(header: Record) -> int:
    """The value that makes a packet's draws differ from others of its source and class."""
    return signed(header["entropy" if "entropy" in header.dtype.names else "created"])


@by_type(entropy)
def _entropy(header: Any) -> Callable[[Record], int]:
    if "entropy" in header.fields:
        return lambda header: signed(header.entropy)
    return lambda header: signed(header.created)


@kernel
def stream_of(r: Routing, traffic_class: int) -> int:
    """The number of a class's random stream, which an idle class before it does not change."""
    return signed(r.stream[at(traffic_class)]) if len(r.stream) else signed(traffic_class)


@kernel
def draw_for_packet(r: Routing, header: Record, purpose: int, place: int) -> int:
    """A packet's random number. It is the same at each call, so no header need carry it."""
    stream = stream_of(r, header.traffic_class)
    return draw(r.seed, header.source, stream, place << 32 | entropy(header), purpose)


@kernel
def failures(distribution: Record, random: int) -> int:
    """A geometric variable: the failures before a success, found bit by bit from the top.

    `survival[k]` is the chance of 2 ** k failures in a row, in units of 2 ** -DRAW_BITS.
    """
    threshold, reached, count = random >> 63 - DRAW_BITS, 1 << DRAW_BITS, 0
    usual = max(distribution.bits - 3, 0)  # a run that needs more bits is rare
    bits = usual if distribution.survival[at(usual)] <= threshold else distribution.bits
    for bit in range(bits - 1, -1, -1):
        further = reached * distribution.survival[at(bit)] >> DRAW_BITS
        survives = further > threshold
        count |= survives << bit
        reached = further if survives else reached
    return count
