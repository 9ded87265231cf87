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
            word = p.word[at(count)] = vcs[at(v)]
            p.origin[at(count)] = (first_row + row) * LANES << 8 | v
            count += word != 0
    while index < count:
        word, origin = p.word[at(index)], p.origin[at(index)]
        port = signed(p.port_at[at((origin >> 8) + trailing_zeros(word))])
        found[at(index)] = port << s.vc_bits | origin & 255
        p.word[at(count)], p.origin[at(count)] = without_first(word), origin
        count += without_first(word) != 0
        index += 1
    return count
