"""The arrays behind telemetry."""

import numpy as np

from nocsim.plan import Plan
from nocsim.plan.memory import log_entries
from nocsim.topology.network import Integers
from nocsim_kernels.state import monitor as layout
from nocsim_kernels.state.scheduling import Schedule


def build_monitor(plan: Plan, schedule: Schedule | None, tile_edges: Integers) -> layout.Monitor:
    """`tile_edges` are the tiles' first ports, and then the end."""
    telemetry, nodes = plan.scenario.telemetry, plan.network.nodes
    candidates = np.diff(tile_edges) * plan.network.most_vcs
    if schedule:
        candidates += np.diff(schedule.queue["first_slot"][tile_edges])
    nodes_per_row = -(-nodes // telemetry.matrix_rows)
    rows = -(-nodes // nodes_per_row) * telemetry.matrix
    packets, hops = log_entries(plan)
    return layout.Monitor(
        port=np.zeros(len(plan.ports.peer) * telemetry.stalls, layout.PORT_MONITOR),
        nodes_per_row=nodes_per_row,
        trace_chance=int(np.ceil(telemetry.traced_fraction * 2**62)),
        candidate=np.zeros(candidates.max() * telemetry.stalls, layout.CANDIDATE),
        latency_sum=np.zeros(len(plan.classes), np.int64),
        matrix_packets=np.zeros((rows, rows), np.int64),
        matrix_flits=np.zeros((rows, rows), np.int64),
        matrix_latency=np.zeros((rows, rows), np.int64),
        logged=np.zeros(2, np.int64),
        packet_log=np.zeros(packets, layout.PACKET_ENTRY),
        hop_log=np.zeros(hops, layout.HOP_ENTRY),
    )
