"""From planes to lists: the VCs that a circuit has marked for the scalar kernels."""

from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANE_BITS, LANES, VC_SHIFT


@kernel
def list_events(s: State, rows: int) -> int:
    """List in `event` the VCs that are marked in so many rows, and count them.

    A plane gives one lane and goes to the back of a queue, as a loop over each plane's lanes would
    end in a branch that the processor could not predict.
    """
    p, count, index = s.planes, 0, 0
    for row in range(rows):
        vcs = p.marked[at(row)].vcs
        for v in range(len(vcs)):
            p.lanes[at(count)], p.origin[at(count)] = vcs[at(v)], row * LANES << VC_SHIFT | v
            count += vcs[at(v)] != 0
    while index < count:
        lanes, origin = p.lanes[at(index)], p.origin[at(index)]
        p.event[at(index)] = origin | trailing_zeros(lanes) << VC_SHIFT
        p.lanes[at(count)], p.origin[at(count)] = without_first(lanes), origin
        count += without_first(lanes) != 0
        index += 1
    return count


@kernel
def unpack(event: int) -> tuple[int, int, int]:
    """An event's row in its block, its lane and its VC."""
    place = signed(event) >> VC_SHIFT
    return place >> LANE_BITS, place & LANES - 1, signed(event) & (1 << VC_SHIFT) - 1


@kernel
def vc_of(s: State, first_row: int, event: int) -> int:
    port = s.planes.port_at[at(first_row * LANES + (signed(event) >> VC_SHIFT))]
    return signed(port) << s.vc_bits | signed(event) & (1 << VC_SHIFT) - 1
