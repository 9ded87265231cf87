"""What the state of shared-buffer switches says: their counts, and whether they are deadlocked."""

import numpy as np

from nocsim.plan import Plan
from nocsim.results.tables import PortTable
from nocsim.topology.network import UNWIRED
from nocsim_kernels.state.fabric import FABRIC_PORT, FRACTION_BITS
from nocsim_kernels.state.network import CREDITS, NEVER, State


def port_table(state: State, plan: Plan, now: int) -> PortTable:
    network, peer = plan.network, plan.ports.peer
    counts = state.fabric.port.copy() if state.fabric else np.zeros(0, FABRIC_PORT)
    if plan.has_switches:
        paused = np.flatnonzero(state.fabric.queue["paused"])
        so_far = now - state.fabric.queue["paused_at"][paused]
        np.add.at(counts["paused_cycles"], paused >> state.vc_bits, so_far)
    rows = np.flatnonzero(peer[: len(counts)] != UNWIRED)
    owner = np.append(network.router_of, ~plan.ports.nodes)
    return PortTable(
        source=owner[rows],
        destination=owner[peer[rows]],
        **{key: counts[key][rows] for key in ("queue_sum", "queue_max", "pauses", "paused_cycles")},
        packets_lost=counts["packets_lost"][peer[rows]],
    )


def _is_signalled(state: State, inlet: int) -> bool:
    """Whether a pause of this input VC, or the end of one, is still on the wire."""
    port, vc = divmod(inlet, 1 << state.vc_bits)
    lane = state.lane[state.lane_of[2 * port + CREDITS]]
    signals = state.lane_slot[lane["first"] :][: lane["size"]]
    return vc in signals[signals != NEVER] & 31


def stuck_inlets(state: State) -> dict[int, int]:
    """The largest set of input VCs that wait only for each other, with one that each waits for.

    An input stays shut if the flits that it has behind shut inputs are enough to keep it so.
    """
    fabric, bits = state.fabric, state.vc_bits
    numbers = np.flatnonzero(fabric.slot["flits_left"])
    slots = fabric.slot[
        numbers[fabric.slot["flits_left"][numbers] == fabric.header["flits"][numbers]]
    ]
    vcs = np.arange(len(fabric.inlet))
    ports = state.port[vcs >> bits]
    across = np.maximum(ports["peer"], 0) << bits | vcs & (1 << bits) - 1
    rules, sender = fabric.kind[ports["kind"]], fabric.queue[across]
    depth = state.port_kind["peer_depth"][ports["kind"][across]].astype(np.int64)
    flits = fabric.header["flits"][sender["first"]]
    has_head = (sender["first"] >= 0) & (fabric.slot["flits_left"][sender["first"]] == flits)
    is_paused = fabric.inlet["pausing"] & sender["paused"]
    is_paused[[vc for vc in np.flatnonzero(is_paused) if _is_signalled(state, int(vc))]] = False
    switch = np.maximum(fabric.port["switch"][vcs >> bits], 0)

    shut = np.ones(len(vcs), np.bool_)
    while True:
        slots = slots[shut[across[slots["target"]]]]
        held = np.bincount(slots["inlet"], slots["flits"], len(vcs)).astype(np.int64)
        beyond = np.maximum(held - rules["pause_flits"], 0) * (rules["pause_flits"] > 0)
        free = np.maximum(
            rules["pool_flits"] - np.bincount(switch, beyond).astype(np.int64)[switch], 0
        )
        resume = rules["resume_flits"] + (free * rules["pool_share"] >> FRACTION_BITS)
        # Only a flit that leaves ends a pause, however free the pool has become.
        stays_paused = (
            is_paused & (held > np.minimum(resume, fabric.inlet["held"] - 1)) & (held > 0)
        )
        lacks_credits = has_head & (depth - held < np.minimum(flits, depth))
        still = shut & np.where(rules["pause_flits"] > 0, stays_paused, lacks_credits)
        if (still == shut).all():
            slots = slots[shut[slots["inlet"]]]
            return dict(
                sorted(zip(slots["inlet"].tolist(), across[slots["target"]].tolist(), strict=True))
            )
        shut = still
