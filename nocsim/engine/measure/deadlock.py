"""What blocked flits are waiting for, read from the state between two cycles."""

import numpy as np

from nocsim.engine.measure.switches import stuck_inlets
from nocsim.plan import Plan
from nocsim.topology.network import Flags, Integers
from nocsim_kernels.state.network import State


def find_deadlock(state: State, plan: Plan, frozen: bool = False) -> tuple[str, ...]:
    """Name a cycle of channels in which each waits for the next, even if the rest still moves.

    That goes by full buffers. Where nothing has moved for long, any wait is taken to be for good.
    """
    awaits = _stuck_vcs(state, plan.network.most_vcs, frozen)
    if plan.has_switches:
        awaits = awaits or stuck_inlets(state)
    if not awaits:
        return ()
    path: dict[int, int] = {}
    vc = min(awaits)
    while vc not in path:
        path[vc], vc = len(path), awaits[vc]
    return tuple(plan.channel_name(vc) for vc in list(path)[path[vc] :])


def credit_starved_ports(state: State) -> Integers:
    """Outputs where flits wait, none has a credit, and the buffers across are not the reason."""
    held = state.vc["target"][_listed(state, state.switching, "switching_end")]
    if state.schedule and state.schedule.output_queues:
        slots = state.schedule.slot
        held = np.append(held, slots["vc"][(slots["flits"] > 0) & (slots["vc"] >= 0)])
    ports = held >> state.vc_bits
    depth = state.port_kind["peer_depth"][state.port["kind"][ports]]
    backed_up = 2 * state.vc["flits"][_across(state, held)].astype(int) > depth
    return np.setdiff1d(ports, ports[(state.vc["credits"][held] > 0) | backed_up])


def _across(state: State, vcs: Integers) -> Integers:
    """The VCs at the other ends of these VCs' links."""
    ports, within = np.divmod(vcs, 1 << state.vc_bits)
    return np.asarray(state.port["peer"][ports] << state.vc_bits | within)


def _is_draining(state: State, vcs: Integers) -> Flags:
    """Whether these output VCs wait for their last packet's credits."""
    if not len(state.releasing):
        return np.zeros(len(vcs), np.bool_)
    ports, within = np.divmod(vcs, 1 << state.vc_bits)
    return np.asarray(state.releasing[ports] >> within & 1 == 1)


def _listed(state: State, entries: Integers, end: str) -> Integers:
    counts = state.tile[end] - state.tile["first_entry"]
    places = np.repeat(state.tile[end] - counts.cumsum(), counts) + np.arange(counts.sum())
    return np.asarray(entries[places])


def _stuck_vcs(state: State, vcs: int, frozen: bool) -> dict[int, int]:
    """The largest set of input VCs that wait only for each other, with one that each waits for."""
    vc, port = state.vc, state.port

    # A VC that holds an output VC waits for the buffer across the link, if that is full.
    senders = _listed(state, state.switching, "switching_end")
    held = vc["target"][senders]
    depth = state.port_kind["peer_depth"][port["kind"][held >> state.vc_bits]]
    full = vc["flits"][_across(state, held)] == depth
    full |= frozen
    senders, held = senders[full], held[full]

    # A head waits for every VC that it may take. One that is held by such a sender, or reserved
    # until it has drained, stays taken for as long as the buffer across the link is stuck.
    heads = _listed(state, state.waiting, "waiting_end")
    shut_out = _shut_out(state, heads)
    heads = heads[~_has_queue(state, heads)]
    existing = state.port_kind["peer_vcs"][port["kind"][vc["target"][heads] >> state.vc_bits]]
    row, v = np.nonzero((vc["permitted"][heads] & existing)[:, None] >> np.arange(vcs) & 1)
    wanted = vc["target"][heads[row]] + v
    draining = _is_draining(state, wanted)
    hopeful = heads[row][~(draining | np.isin(wanted, held) | frozen)]

    waiter = np.concatenate([senders, heads[row], shut_out[:, 0]])
    awaited = _across(state, np.concatenate([held, wanted, shut_out[:, 1]]))
    if frozen:
        copiers, fed = _copies_under_way(state)
        waiter, awaited = np.append(waiter, copiers), np.append(awaited, _across(state, fed))
        if state.fabric:
            slots = state.fabric.slot[state.fabric.slot["flits"] > 0]
            waiter = np.append(waiter, slots["inlet"])
            awaited = np.append(awaited, _across(state, slots["target"]))
        while not (leads_on := np.isin(awaited, waiter)).all():
            waiter, awaited = waiter[leads_on], awaited[leads_on]
    stuck = np.setdiff1d(waiter, hopeful)
    while len(moving := np.intersect1d(stuck, waiter[~np.isin(awaited, stuck)])):
        stuck = np.setdiff1d(stuck, moving)
    kept = np.isin(waiter, stuck)
    return dict(sorted(zip(waiter[kept].tolist(), awaited[kept].tolist(), strict=True)))


def _copies_under_way(state: State) -> tuple[Integers, Integers]:
    """Input VCs that hold a multicast, each with an output VC that a branch has or wants."""
    pairs = []
    for vc in (
        _listed(state, state.messages.copying, "copying_end").tolist() if state.messages else ()
    ):
        first, count = state.messages.fork[state.vc["target"][vc]].tolist()
        for copy, branch in zip(
            state.messages.copy[vc], state.messages.branch[first:][:count], strict=False
        ):
            wanted = np.flatnonzero(int(branch["vcs"]) >> np.arange(1 << state.vc_bits) & 1)
            fed = [copy["vc"]] if copy["vc"] >= 0 else (branch["port"] << state.vc_bits) + wanted
            pairs += [(vc, each) for each in fed if copy["flits_left"]]
    copiers, outputs = np.array(pairs, np.int64).reshape(-1, 2).T
    return copiers, outputs


def _has_queue(state: State, heads: Integers) -> Flags:
    if not state.schedule:
        return np.zeros(len(heads), np.bool_)
    return np.asarray(state.schedule.queue["capacity"][heads >> state.vc_bits] > 0)


def _shut_out(state: State, heads: Integers) -> Integers:
    """[pairs, 2]: heads at a full output queue that cannot send, with the VCs that it needs."""
    pairs = []
    for head in heads[_has_queue(state, heads)].tolist():
        target, permitted = (int(state.vc[field][head]) for field in ("target", "permitted"))
        number = target >> state.vc_bits
        port, queue = state.port[number], state.schedule.queue[number]
        spare = permitted & -permitted & ~int(queue["classes_held"])
        if queue["size"] < queue["capacity"] or spare:
            continue
        slots = state.schedule.slot[state.schedule.order[queue["first_slot"] :][: queue["size"]]]
        kind, begun = state.port_kind[port["kind"]], slots["vc"] >= 0
        asked = np.bitwise_or.reduce(slots["permitted"][~begun]) & kind["peer_vcs"]
        needed = np.union1d(slots["vc"][begun], target + np.flatnonzero(asked >> np.arange(32) & 1))
        draining = _is_draining(state, needed)
        if ((state.vc["flits"][_across(state, needed)] == kind["peer_depth"]) | draining).all():
            pairs += [(head, vc) for vc in needed]
    return np.array(pairs, np.int64).reshape(-1, 2)
