"""From planes to lists: the VCs that a circuit has marked for the scalar kernels."""

from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.bits import trailing_zeros, without_first
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.network import State
from nocsim_kernels.state.planes import LANES


@kernel
def list_events(s: State, first_row: int, rows: int, found: Array) -> int:
    """List the events of so many rows, and count them.

    A plane gives one lane and goes to the back of a queue, as a loop over each plane's lanes would
    end in a branch that the processor could not predict.
    """
    p, count, index = s.planes, 0, 0
    for row in range(rows):
        vcs = p.event[at(row)].vcs
        for v in range(len(vcs)):
            last = p.listing[at(count)]
            last.lanes, last.first_place, last.vc = vcs[at(v)], (first_row + row) * LANES, v
            count += last.lanes != 0
    while index < count:
        first, last = p.listing[at(index)], p.listing[at(count)]
        lanes, first_place, v = first.lanes, first.first_place, first.vc
        port = signed(p.port_at[at(first_place + trailing_zeros(lanes))])
        found[at(index)] = port << s.vc_bits | v
        last.lanes, last.first_place, last.vc = without_first(lanes), first_place, v
        count += without_first(lanes) != 0
        index += 1
    return count
