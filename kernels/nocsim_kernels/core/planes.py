"""One port's bits in the vector engine's planes, for the kernels that handle a head or a node."""

from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.circuit import Fields, Planes, circuit, where
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES


@kernel
def row_of(s: State, port: int) -> Record:
    return s.planes.row[at(s.port[at(port)].place >> LANE_BITS)]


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
def set_flits_left(row: Record, lane: int, v: int, flits: int) -> None:
    """Load a VC's counter, which its last packet has left at 0."""
    while flits:
        row.flits_left[at(trailing_zeros(flits)), at(v)] |= 1 << lane
        flits = without_first(flits)


@kernel
def front_cell(s: State, vc: int) -> int:
    return vc + signed(s.planes.ring[at(vc)].front) * len(s.planes.ring)


@kernel
def pop_cell(s: State, vc: int) -> None:
    ring = s.planes.ring[at(vc)]
    ring.front = (ring.front + 1) * (ring.front < ring.last)


@kernel
def claim_cell(s: State, vc: int) -> int:
    """Claim the cell for the next header that is sent to an input VC."""
    ring = s.planes.ring[at(vc)]
    back = signed(ring.back)
    ring.back = (back + 1) * (back < ring.last)
    return vc + back * len(s.planes.ring)
