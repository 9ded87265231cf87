"""The table of ports: their queues, pauses and losses."""

import numpy as np

from nocsim.plan import Plan
from nocsim.results.tables import PortTable
from nocsim.topology.network import UNWIRED
from nocsim_kernels.state.fabric import FABRIC_PORT
from nocsim_kernels.state.network import State


def port_table(state: State, plan: Plan, now: int) -> PortTable:
    network, peer = plan.network, plan.ports.peer
    counts = state.fabric.port.copy() if state.fabric else np.zeros(0, FABRIC_PORT)
    if plan.has_pfc:
        paused = np.flatnonzero(state.fabric.pause["paused"])
        so_far = now - state.fabric.pause["since"][paused]
        np.add.at(counts["paused_cycles"], paused >> state.vc_bits, so_far)
    rows = np.flatnonzero(peer[: len(counts)] != UNWIRED)
    owner = np.append(network.router_of, ~plan.ports.nodes)
    return PortTable(
        source=owner[rows],
        destination=owner[peer[rows]],
        **{key: counts[key][rows] for key in ("queue_sum", "queue_max", "pauses", "paused_cycles")},
        packets_lost=counts["packets_lost"][peer[rows]],
    )
