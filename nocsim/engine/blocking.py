"""What blocked flits are waiting for, read from the state between two cycles."""

import numpy as np

from nocsim.plan import Plan
from nocsim.topology.network import Integers
from nocsim_kernels.layout import WAITING, State


def find_deadlock(state: State, plan: Plan) -> tuple[str, ...]:
    """Name a cycle of channels in which each waits for the next, even if the rest still moves."""
    stuck = _stuck_vcs(state, plan.network.most_vcs)
    if not len(stuck):
        return ()
    path: dict[int, int] = {}
    vc = int(stuck[0])
    while vc not in path:
        path[vc] = len(path)
        head = state.vc[vc]
        permitted = int(head["permitted"]) if head["stage"] == WAITING else 1
        vc = int(_across(state, head["target"] + (permitted & -permitted).bit_length() - 1))
    return tuple(plan.channel_name(vc) for vc in list(path)[path[vc] :])


def credit_starved_ports(state: State) -> Integers:
    """Outputs where flits wait, none has a credit, and the buffers across are not the reason."""
    held = state.vc["target"][_listed(state, state.switching, "switching_end")]
    ports = held >> state.vc_bits
    depth = state.port_kind["peer_depth"][state.port["kind"][ports]]
    backed_up = 2 * state.vc["flits"][_across(state, held)].astype(int) > depth
    return np.setdiff1d(ports, ports[(state.vc["credits"][held] > 0) | backed_up])


def _across(state: State, vcs: Integers) -> Integers:
    """The VCs at the other ends of these VCs' links."""
    ports, within = np.divmod(vcs, 1 << state.vc_bits)
    return np.asarray(state.port["peer"][ports] << state.vc_bits | within)


def _listed(state: State, entries: Integers, end: str) -> Integers:
    return np.concatenate([entries[tile["first_entry"] : tile[end]] for tile in state.tile])


def _stuck_vcs(state: State, vcs: int) -> Integers:
    """The largest set of input VCs in which each waits only for others of the set."""
    vc, port = state.vc, state.port

    # A VC that holds an output VC waits for the buffer across the link, if that is full.
    senders = _listed(state, state.switching, "switching_end")
    held = vc["target"][senders]
    depth = state.port_kind["peer_depth"][port["kind"][held >> state.vc_bits]]
    full = vc["flits"][_across(state, held)] == depth
    senders, held = senders[full], held[full]

    # A head waits for every VC that it may take. One that is held by such a sender, or reserved
    # until it has drained, stays taken for as long as the buffer across the link is stuck.
    heads = _listed(state, state.waiting, "waiting_end")
    existing = state.port_kind["peer_vcs"][port["kind"][vc["target"][heads] >> state.vc_bits]]
    row, v = np.nonzero((vc["permitted"][heads] & existing)[:, None] >> np.arange(vcs) & 1)
    wanted = vc["target"][heads[row]] + v
    draining = (port["releasing_vcs"][wanted >> state.vc_bits] >> v & 1) == 1
    hopeful = heads[row][~(draining | np.isin(wanted, held))]

    waiter = np.concatenate([senders, heads[row]])
    awaited = _across(state, np.concatenate([held, wanted]))
    stuck = np.setdiff1d(waiter, hopeful)
    while len(moving := np.intersect1d(stuck, waiter[~np.isin(awaited, stuck)])):
        stuck = np.setdiff1d(stuck, moving)
    return stuck
