"""Arithmetic on meshes and tori. Ports 2d and 2d + 1 lead up and down dimension d.

An address is the coordinates packed into bit fields, x lowest, so the lowest bit in which two
addresses differ gives the first dimension left to travel.
"""

from nocsim_kernels.routing.interface import Offer
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import leading_zeros, trailing_zeros
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.routing import Routing

EAST, WEST, NORTH = range(3)


@kernel
def coordinate(axis: Record, address: int) -> int:
    return signed(address >> axis.shift & axis.mask)


@kernel
def offset(r: Routing, dimension: int, here: int, there: int) -> int:
    """The signed steps from `here` to `there` in a dimension; round a ring, the shorter way."""
    axis = r.axis[at(dimension)]
    steps = coordinate(axis, there) - coordinate(axis, here)
    if r.wraps and (steps * r.one_way < 0 if r.one_way else 2 * abs(steps) > axis.length):
        steps += axis.length if steps < 0 else -axis.length
    return steps


@kernel
def along(r: Routing, offer: Offer, here: int, there: int, dimension: int, vcs: int) -> None:
    """Offer the way to `there` in one dimension. Half way round a ring there are two."""
    steps = offset(r, dimension, here, there)
    is_half_way = r.wraps and not r.one_way and 2 * abs(steps) == r.axis[at(dimension)].length
    if is_half_way:
        offer.port(2 * dimension, vcs)
    offer.port(2 * dimension + (steps < 0 or is_half_way), vcs)


@kernel
def next_dimension(r: Routing, here: int, there: int, backwards: bool) -> int:
    bit = 63 - leading_zeros(here ^ there) if backwards else trailing_zeros(here ^ there)
    return signed(r.axis_of_bit[at(bit)])
