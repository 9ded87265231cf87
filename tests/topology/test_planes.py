import pytest

import nocsim as ns
from tests.support.message_runs import (
    MESH,
    assert_in_order,
    lone_latency,
    quietly,
    random_graph,
    run_graph,
)

TWO = ns.Planes(plane=MESH, count=2)


def test_two_planes_carry_twice_what_one_does():
    one, two = (ns.Scenario(topology=x, traffic=ns.Uniform(load=2)) for x in (MESH, TWO))
    assert ns.check(two).throughput_bound == 2 * ns.check(one).throughput_bound
    assert quietly(two).accepted_load == pytest.approx(2 * quietly(one).accepted_load, rel=0.02)


def test_a_class_keeps_to_its_plane(tmp_path):
    result = run_graph(ns.MessageGraph(0, 3, flits=4), TWO, own={"port": 1})
    assert result.completion_cycles == lone_latency(0, 3, 4)
    assert [link.name for link in result.hot_links(1)] == ["P1:(0,0) -> P1:(1,0)"]
    result.plot(tmp_path / "planes.png")


@pytest.mark.parametrize("routing", [ns.Auto(), ns.UpDown(), ns.Valiant()])
def test_multicast_and_routing_round_faults_work_in_every_plane(routing):
    graph = random_graph(5, 16)
    settings = {
        "faults": ns.Faults(links=[(5, 6)]),
        "routing": routing,
        "endpoint": ns.Endpoint(ports=2),
    }
    result = run_graph(graph, ns.Planes(plane=MESH, count=3), **settings)
    assert_in_order(graph, result.messages)
    assert result.tables.routers.flits.reshape(3, -1).sum(axis=1).all()
    assert quietly(result.scenario, threads=3).digest == result.digest


def test_overlapping_ranges_of_vcs_keep_a_torus_safe():
    classes = [ns.Tornado(load=1, vc_range=x, stop_cycle=1500) for x in ((0, 2), (1, 3), (2, 3))]
    assert (
        quietly(ns.Scenario(topology=ns.Torus(shape=(8,)), traffic=classes)).status == "completed"
    )


def test_planes_are_the_outermost_topology():
    with pytest.raises(ns.InputError, match="outermost"):
        ns.check(
            ns.Scenario(topology=ns.Package(die=TWO, grid=(2, 1)), traffic=ns.Uniform(load=0.1))
        )
