"""Each stated limit from both sides: at it a lone message is on time, and beyond it is refused."""

import json
import subprocess
import sys

import pytest

import nocsim as ns
from tests.support.message_runs import quietly
from tests.support.short_runs import lone_latency

PAIR = ns.Mesh(shape=(2,))


def lone(topology=PAIR, flits=4, cycle=0, **router):
    graph = ns.MessageGraph(0, topology.size().nodes - 1, flits=flits, cycle=cycle)
    traffic = ns.Messages(graph=graph, packet_flits=flits)
    return ns.Scenario(topology=topology, router=ns.Router(**router), traffic=traffic)


LIMITS = {
    "ports": (512, lambda x: lone(ns.FatTree(arity=x, levels=1)), lone_latency([])),
    "vcs": (32, lambda x: lone(vcs=x), lone_latency([1])),
    "buffer": (65_535, lambda x: lone(buffer_flits=x), lone_latency([1])),
    "packet": (65_535, lambda x: lone(flits=x, buffer_flits=8), lone_latency([1], 65_535)),
    "latency": (
        100_000,
        lambda x: lone(PAIR.replace(link=ns.Link(latency_cycles=x))),
        lone_latency([100_000]),
    ),
    "cycles": (2**40, lambda x: lone(cycle=x), 2**40 + lone_latency([1])),
}


@pytest.mark.parametrize(("limit", "scenario", "cycles"), LIMITS.values(), ids=LIMITS)
def test_a_limit(limit, scenario, cycles):
    assert quietly(scenario(limit)).completion_cycles == cycles
    with pytest.raises(ns.InputError, match=f"{limit}|{limit:,}"):
        quietly(scenario(limit + 1))


def run_mesh_in_3_gb(side):
    resource = pytest.importorskip("resource")
    shape = f"topology.shape=[{side},{side}]"
    flags = ["--set", shape, "--warmup=0", "--cycles=20", "--no-drain", "--threads=1", "--json"]
    return subprocess.run(
        [sys.executable, "-m", "nocsim", "run", "mesh", "--load=0.01", *flags],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2),
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.slow
def test_a_cap_on_memory_from_both_sides():
    assert json.loads(run_mesh_in_3_gb(300).stdout)["cycles"] == 20
    for side, words in ((2048, "but this machine has 3.0 GB"), (2049, "the limit is 4,194,304")):
        refused = run_mesh_in_3_gb(side)
        assert refused.returncode == 2
        assert words in refused.stderr
