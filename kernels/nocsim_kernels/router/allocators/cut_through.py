"""Virtual cut-through and store-and-forward: a head waits for room for its whole packet."""

from nocsim_kernels.core.buffer import with_credits
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import options_only
from nocsim_kernels.state.network import State
from nocsim_kernels.state.options import STORE_AND_FORWARD, WORMHOLE


@options_only(otherwise=-1)
def roomy_vcs(s: State, head: Record) -> int:
    if s.options.switching == WORMHOLE:
        return -1
    if s.options.switching == STORE_AND_FORWARD and head.flits < head.flits_left:
        return 0
    return with_credits(s, head.target >> s.vc_bits, -1, head.flits_left)
