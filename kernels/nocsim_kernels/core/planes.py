"""One port's bits in the vector engine's planes, for the kernels that handle a head or a node."""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.circuit import Fields, Planes, circuit, where
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES


@kernel
def row_number(s: State, port: int) -> int:
    return signed(s.port[at(port)].place) >> LANE_BITS


@kernel
def row_of(s: State, port: int) -> Record:
    return s.planes.row[at(row_number(s, port))]


@kernel
def lane_of(s: State, port: int) -> int:
    return signed(s.port[at(port)].place) & LANES - 1


@circuit
def free_at(row: Fields, lane: Planes) -> Planes:
    free: Planes = row.free
    return free.at(lane)


@circuit
def credited_at(row: Fields, lane: Planes, credits: Planes) -> Planes:
    """The VCs of one port that have at least so many credits."""
    enough: Planes = row.free | -1
    for place, bit in enumerate(row.credits):
        enough = where(credits.bit(place), bit & enough, bit | enough)
    for place in range(len(row.credits), 17):
        enough &= ~credits.bit(place)
    return enough.at(lane)


@kernel
def set_flits_left(s: State, vc: int, flits: int) -> None:
    """Load a VC's counter, which its last packet has left at 0."""
    port, v = vc >> s.vc_bits, at(vc & (1 << s.vc_bits) - 1)
    row, bit = row_of(s, port), 1 << lane_of(s, port)
    while flits:
        row.flits_left[at(trailing_zeros(flits)), v] |= bit
        flits = without_first(flits)
