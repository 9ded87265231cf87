"""From planes to lists: the VCs that a circuit has marked for the scalar kernels."""

from nocsim_kernels.runtime.bits import count_ones, without_first, zeros_below
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES, VC_SHIFT


@kernel
def list_one(s: State, index: int, origin: int, lanes: int) -> int:
    s.planes.event[at(index)] = origin + zeros_below(lanes)
    return without_first(lanes)


@kernel
def list_events(s: State, rows: int) -> int:
    """List in `event` the VCs that are marked in so many rows, and count them.

    Lanes are written four at a time, needed or not, so that the processor can predict the loop.
    """
    count = 0
    for row in range(rows):
        vcs = s.planes.marked[at(row)].vcs
        for v in range(len(vcs)):
            lanes, origin, end = vcs[at(v)], v << VC_SHIFT | row << LANE_BITS, count
            count += count_ones(lanes)
            while True:
                lanes = list_one(s, end + 1, origin, list_one(s, end, origin, lanes))
                lanes = list_one(s, end + 3, origin, list_one(s, end + 2, origin, lanes))
                end += 4
                if not lanes:
                    break
    return count


@kernel
def place_of(event: int) -> int:
    return signed(event) & (1 << VC_SHIFT) - 1


@kernel
def unpack(event: int) -> tuple[int, int, int]:
    """An event's row in its block, its lane and its VC."""
    return place_of(event) >> LANE_BITS, signed(event) & LANES - 1, signed(event) >> VC_SHIFT


@kernel
def vc_of(s: State, first_row: int, event: int) -> int:
    port = s.planes.port_at[at(first_row * LANES + place_of(event))]
    return signed(port) << s.vc_bits | signed(event) >> VC_SHIFT
