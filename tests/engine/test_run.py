import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.control import stepper
from nocsim_kernels.drivers.cpu import run_tiles

MESH = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=[ns.Uniform(load=0.2)])
SHORT = ns.Run(warmup_cycles=100, measure_cycles=500)


@pytest.mark.parametrize("shape", [(3, 3), (16, 4), (1, 9), (1, 1), (64, 64), (2, 2, 2, 2)])
@pytest.mark.parametrize("kind", [ns.Mesh, ns.Torus])
def test_any_shape_runs(kind, shape):
    result = ns.run(MESH.with_load(0.03).replace(topology=kind(shape=shape), run=SHORT))
    assert result.packets.delivered == result.packets.injected > 0


@pytest.mark.parametrize("load", [0.02, 0.1, 0.3])
@pytest.mark.parametrize("flits", [1, 7])
def test_offered_load_is_in_flits(load, flits):
    traffic = ns.Uniform(load=load, packet_flits=flits)
    result = ns.run(MESH.replace(traffic=traffic, run=ns.Run(measure_cycles=40_000)))
    assert result.load == load
    assert result.offered_load == pytest.approx(load, rel=0.03)
    assert result.accepted_load == pytest.approx(result.offered_load, rel=0.01)
    assert result.flits.injected == flits * result.packets.injected


def test_the_load_of_a_flow_is_in_flits_per_cycle():
    flow = ns.Flow(source=0, destination=63, load=0.25)
    result = ns.run(MESH.replace(traffic=flow, run=ns.Run(measure_cycles=100_000)))
    assert result.load == 0.25
    assert result.classes["flow"].accepted_flits_per_cycle == pytest.approx(0.25, rel=0.04)


def test_links_count_the_hops_travelled():
    rare = ns.Flow(source=0, destination=63, load=0.0001)
    result = ns.run(MESH.replace(traffic=rare, run=ns.Run(measure_cycles=200_000)))
    assert result.flits.delivered > 0
    assert result.tables.links.flits.sum() == 14 * result.flits.delivered
    assert result.flit_hops == 15 * result.flits.delivered
    assert 0 < result.hot_links(1)[0].utilization < 0.001


def test_the_hottest_link_is_the_one_that_flows_share():
    flows = [ns.Flow(source=source, destination=3, load=0.2) for source in range(3)]
    hottest = ns.run(MESH.replace(traffic=flows, run=ns.Run(measure_cycles=100_000))).hot_links(1)[
        0
    ]
    assert hottest.name == "(2,0) -> (3,0)"
    assert hottest.utilization == pytest.approx(0.6, rel=0.04)


def test_long_paths_clip_no_histogram():
    line = ns.Mesh(shape=(41,), link=ns.Link(latency_cycles=1000))
    flow = ns.Flow(source=0, destination=40, load=0.0001)
    result = ns.run(MESH.replace(topology=line, traffic=flow, run=ns.Run(measure_cycles=10**6)))
    latency = 41 * 4 + 40 * 1000 + 3 + 3
    assert result.hops_mean == 40
    assert result.latency.p50 == pytest.approx(latency, rel=0.004)


def test_threads_and_chunks_leave_the_digest_alone(monkeypatch):
    scenario = MESH.with_load(0.35).replace(run=SHORT)
    digests = {ns.run(scenario, threads=threads).digest for threads in (None, 1, 2, 3, 100)}
    monkeypatch.setattr(stepper, "CHUNK_SECONDS", 1e-5)
    assert digests == {ns.run(scenario).digest}
    assert ns.run(scenario.replace(seed=2)).digest not in digests


def test_no_setting_compiles_the_kernels_again():
    ns.run(MESH.replace(run=SHORT))
    compiled = len(run_tiles.signatures)
    for settings in (
        {"topology.shape": [3, 2, 5], "traffic.load": 0.01, "router.vcs": 9},
        {"router.routing_cycles": 3, "router.buffer_flits": 300, "router.credit_cycles": 70},
        {"topology.link.latency_cycles": 500, "topology.node_link.latency_cycles": 40},
        {"topology": {"kind": "fat_tree", "arity": 100, "levels": 1}},
    ):
        ns.run(MESH.replace(run=SHORT).with_settings(settings))
    assert len(run_tiles.signatures) == compiled


@pytest.mark.slow
def test_the_interval_covers_the_true_mean_about_95_times_in_100():
    small = MESH.replace(topology=ns.Mesh(shape=(4, 4))).with_load(0.4)
    truth = ns.run(small.replace(run=ns.Run(measure_cycles=1_000_000), seed=0)).latency.mean
    runs = [ns.run(small.replace(seed=seed)).latency for seed in range(1, 101)]
    assert np.sum([abs(each.mean - truth) <= each.ci95 for each in runs]) >= 88


def test_a_scenario_too_large_for_the_machine_is_refused_with_the_figure():
    huge = MESH.with_settings({"topology.shape": [200, 200], "router.buffer_flits": 65_535})
    with pytest.raises(ns.InputError, match=r"needs at least 1,\d{3}\.\d GB of memory"):
        ns.run(huge.with_settings({"traffic.packet_flits": 1}))
