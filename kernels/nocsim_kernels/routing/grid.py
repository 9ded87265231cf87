"""Routing by arithmetic, on meshes and tori.

An address is the coordinates packed into bit fields, x lowest, so the lowest bit in which two
addresses differ gives the first dimension left to travel.
"""

from nocsim_kernels.routing.options import FRESH, offer
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import leading_zeros, trailing_zeros
from nocsim_kernels.runtime.jit import at, full_only, kernel, signed
from nocsim_kernels.state.routing import WEST_FIRST, Routing

EAST, WEST, NORTH = range(3)


@kernel
def coordinate(axis: Record, address: int) -> int:
    return signed(address >> axis.shift & axis.mask)


@kernel
def offset(r: Routing, dimension: int, here: int, there: int) -> int:
    """Steps up the dimension, or down if negative. Round a ring it is the shorter way."""
    axis = r.axis[at(dimension)]
    steps = coordinate(axis, there) - coordinate(axis, here)
    if r.wraps and (steps * r.one_way < 0 if r.one_way else 2 * abs(steps) > axis.length):
        steps += axis.length if steps < 0 else -axis.length
    return steps


@kernel
def along(r: Routing, count: int, here: Record, there: int, dimension: int, vcs: int) -> int:
    """Offer the way to `there` in one dimension. Half way round a ring there are two."""
    steps, up_port = offset(r, dimension, here.address, there), here.first_port + 2 * dimension
    if r.wraps and not r.one_way and 2 * abs(steps) == r.axis[at(dimension)].length:
        return offer(r, offer(r, count, up_port, vcs), up_port + 1, vcs)
    return offer(r, count, up_port + (steps < 0), vcs)


@kernel
def next_dimension(r: Routing, here: int, there: int, backwards: bool) -> int:
    bit = 63 - leading_zeros(here ^ there) if backwards else trailing_zeros(here ^ there)
    return signed(r.axis_of_bit[at(bit)])


@kernel
def dimension_order(r: Routing, here: Record, there: int, in_port: int, in_vc: int) -> int:
    """On a ring, a packet above its destination takes the upper VCs.

    It keeps its class along a two-way ring, where no route is long enough to close a circle. On a
    one-way ring the class changes where the ring wraps.
    """
    dimension, upper = next_dimension(r, here.address, there, r.backwards), False
    if r.wraps:
        if in_port != FRESH and in_port - here.first_port >> 1 == dimension and not r.one_way:
            upper = r.upper_vcs >> in_vc & 1 == 1
        else:
            axis = r.axis[at(dimension)]
            upper = coordinate(axis, here.address) > coordinate(axis, there)
    return along(r, 0, here, there, dimension, r.upper_vcs if upper else r.lower_vcs)


@kernel
def xy_or_yx(r: Routing, here: Record, there: int, in_port: int, in_vc: int) -> int:
    count = 0
    for backwards, vcs in ((False, r.lower_vcs), (True, r.upper_vcs)):
        if in_port == FRESH or vcs >> in_vc & 1:
            dimension = next_dimension(r, here.address, there, backwards)
            count = along(r, count, here, there, dimension, vcs)
    return count


@full_only(otherwise=0)
def turn_model(r: Routing, here: Record, there: int, in_port: int) -> int:
    """West-first never turns into the west.

    Odd-even never turns from east to y in an even column, nor from y to west in an odd one.
    """
    east, north = offset(r, 0, here.address, there), offset(r, 1, here.address, there)
    along_x, along_y = east != 0, north != 0
    odd = coordinate(r.axis[0], here.address) % 2 == 1
    if r.relation == WEST_FIRST:
        along_y &= east >= 0
    elif east > 0 and along_y:
        along_x = east > 1 or not odd
        along_y = odd or in_port != here.first_port + WEST
    elif east < 0:
        along_y &= not odd
    count = offer(r, 0, here.first_port + EAST + (east < 0), r.lower_vcs) if along_x else 0
    return offer(r, count, here.first_port + NORTH + (north < 0), r.lower_vcs) if along_y else count


@kernel
def minimal_ports(r: Routing, here: Record, there: int) -> int:
    count = 0
    for dimension in range(len(r.axis)):
        if coordinate(r.axis[at(dimension)], here.address ^ there):
            count = along(r, count, here, there, dimension, r.adaptive_vcs)
    return count
