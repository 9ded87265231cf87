"""The estimate of memory against the arrays of a built state. `bench.memory` measures the peak."""

import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.state.arrays import memory_bytes
from nocsim.plan import plan
from nocsim.plan.memory import PROGRAM_BYTES

MESH, LEAVES = ns.Mesh(shape=(40, 40)), ns.LeafSpine(leaves=4, nodes_per_leaf=4)
DEEP, SHORT = ns.Router(buffer_flits=1024), ns.Uniform(load=0.1, packet_flits=1)
LONG = ns.Link(latency_cycles=20_000, buffer_flits=8192)
PACED = ns.Collective(operation="all_to_all", bytes=2**13, pacing=ns.Window(flits=8))
LARGEST_PART = {
    "short headers": {"topology": LEAVES, "router": DEEP},
    "long headers": {"topology": LEAVES, "router": DEEP, "endpoint": ns.Endpoint(ports=2)},
    "headers of a fabric": {"topology": LEAVES, "router": DEEP, "routing": ns.Auto(paths="ecmp")},
    "headers of the variant that has all": {
        "topology": LEAVES,
        "router": DEEP.replace(input_speedup=2),
        "telemetry": ns.Telemetry(stalls=True),
    },
    "lanes": {"topology": LEAVES.replace(link=LONG), "traffic": SHORT.replace(packet_flits=512)},
    "replay buffers": {"topology": LEAVES.replace(link=ns.Link(replay_flits=60_000))},
    "shared buffers": {"topology": LEAVES, "router": DEEP.replace(queueing="shared")},
    "flows": {"topology": ns.FatTree(arity=16, levels=2), "traffic": PACED},
    "order of flows": {"topology": MESH, "routing": ns.Auto(paths="spray")},
    "output queues": {
        "topology": LEAVES,
        "router": ns.Router(queueing="output", queue_packets=4096),
    },
    "state of ranks": {"topology": MESH, "scheduler": ns.Pifo(rank="stfq", flow_slots=512)},
    "matrix": {"topology": MESH, "telemetry": ns.Telemetry(matrix=True, matrix_rows=1600)},
    "flows' histograms": {"topology": MESH, "run": ns.Run(most_flows=1600)},
    "multicast": {
        "topology": ns.FatTree(arity=400, levels=1),
        "traffic": ns.Multicast(source=0, bytes=64),
    },
    "open requests": {
        "topology": LEAVES,
        "traffic": [SHORT, ns.Reply(to="uniform", outstanding=9000)],
    },
}
COPIED = {"matrix": 2, "flows' histograms": 3}
"""The result has copies of these."""


def bytes_in(value):
    if isinstance(value, tuple):
        return sum(map(bytes_in, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


@pytest.mark.parametrize("part", LARGEST_PART)
def test_the_estimate_covers_the_state(part):
    keys = {"traffic": SHORT, "run": ns.Run(most_flows=0)} | LARGEST_PART[part]
    planned = plan(ns.Scenario(**keys))
    with Simulator(planned) as simulator:
        held = bytes_in(simulator.state)
    assert held > 5e6
    assert 0.9 * held < memory_bytes(planned) - PROGRAM_BYTES < 1.5 * held * COPIED.get(part, 1)


def test_a_run_that_does_not_fit_is_refused_with_what_takes_the_room(monkeypatch):
    scenario = ns.Scenario(traffic=SHORT, **LARGEST_PART["matrix"])
    monkeypatch.setattr("nocsim.base.limits.machine_bytes", lambda: PROGRAM_BYTES + 50_000_000)
    with pytest.raises(ns.InputError, match=r"mostly for its telemetry, needs 0\.4 GB"):
        ns.run(scenario, threads=1)
