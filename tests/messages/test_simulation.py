"""A host model drives the network."""

import numpy as np
import pytest

import nocsim as ns
from tests.support.message_runs import MESH, lone_latency, run_graph

HOSTED = ns.Scenario(topology=MESH, traffic=ns.Host())


def test_a_message_comes_back_with_its_tag_in_its_cycle():
    sim = ns.Simulation(HOSTED)
    assert sim.step(7) == []
    assert sim.inject(0, 15, flits=4, tag={"address": 64})
    assert (sim.step(lone_latency(0, 15, 4)), sim.pending) == ([], 1)
    (arrival,) = sim.step()
    assert arrival == (47, 0, 15, 4, 7, "host", {"address": 64})
    assert (arrival.latency, sim.now, sim.pending) == (40, 48, 0)
    result = sim.finish()
    assert (result.status, result.latency.max, result.flit_hops) == ("completed", 40, 28)
    with pytest.raises(ns.InputError, match="has finished"):
        sim.step()


def test_a_full_source_refuses_until_it_has_sent():
    sim = ns.Simulation(HOSTED.replace(traffic=ns.Host(queue_messages=2)))
    assert [sim.inject(3, 4, 8) for _ in range(3)] == [True, True, False]
    assert (sim.is_full(3), sim.is_full(4), sim.pending) == (True, False, 2)
    sim.step(8)
    assert not sim.is_full(3)
    assert sim.finish().status == "interrupted"


@pytest.mark.parametrize(("threads", "stride"), [(1, 1), (1, 50), (3, 10)])
def test_it_gives_the_times_of_the_same_messages_as_a_trace(threads, stride):
    random, endpoint = np.random.default_rng(1), ns.Endpoint(receive_cycles=6)
    source, destination = random.integers(16, size=(2, 900))
    flits, cycle = random.integers(1, 12, 900), np.sort(random.integers(6, size=900)) * 50
    roomy = HOSTED.replace(traffic=ns.Host(queue_messages=900), endpoint=endpoint)
    with ns.Simulation(roomy, threads=threads) as sim:
        arrivals = []
        while sim.pending or sim.now <= cycle[-1]:
            for row in np.flatnonzero(cycle == sim.now):
                assert sim.inject(source[row], destination[row], flits[row], tag=row)
            arrivals += sim.step(stride)
            assert all(each.cycle < sim.now for each in arrivals[-1:])
    graph = ns.MessageGraph(source, destination, flits=flits, cycle=cycle)
    done = run_graph(graph, endpoint=endpoint).messages.done
    assert [(each.cycle, each.tag) for each in arrivals] == sorted(
        zip(done, range(900), strict=True)
    )


def test_other_traffic_runs_beside_the_host():
    sim = ns.Simulation(ns.Scenario(topology=MESH, traffic=ns.Uniform(load=0.2)))
    assert sim.inject(0, 1)
    assert len(sim.step(50_000)) == 1
    assert sim.finish().classes["uniform"].accepted_flits_per_cycle == pytest.approx(3.2, rel=0.02)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda sim: sim.inject(0, 16), "destination = 16, but .* 0 to 15"),
        (lambda sim: sim.inject(-1, 1), "source = -1"),
        (lambda sim: sim.inject(5, 1), "router is dead"),
        (lambda sim: sim.inject(0, 1, 0), "flits = 0"),
        (lambda sim: sim.inject(0, 1, 1.5), "flits = 1.5"),
        (lambda sim: sim.inject(0, 1, traffic_class="hots"), "did you mean host"),
        (lambda sim: sim.step(-1), "cycles = -1"),
        (lambda sim: ns.run(sim.scenario), "use nocsim.Simulation"),
    ],
)
def test_refusals(call, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        call(ns.Simulation(HOSTED.replace(faults=ns.Faults(routers=[5]))))
