"""What follows from the numbering of ports and VCs, in either engine."""

import numpy as np

from nocsim.topology.network import Integers, Network
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.network import State


def across(state: State, vcs: Integers) -> Integers:
    """The VCs at the other ends of these VCs' links."""
    ports, within = np.divmod(vcs, 1 << state.vc_bits)
    return np.asarray(state.port["peer"][ports] << state.vc_bits | within)


def first_turns(network: Network, vc_bits: int) -> dict[str, Array]:
    """By turn and router's port, the low 16 bits of the first number that its arbiter can see."""
    first_port = network.first_port.astype(np.uint16)[network.router_of]
    first_vc = (np.arange(network.ports, dtype=np.uint32) << vc_bits).astype(np.uint16)
    return {"in_turn": first_port, "out_turn": first_port, "vc_turn": first_vc}
