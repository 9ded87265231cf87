"""Finite runs as a whole: order, conservation, one digest, verdicts and files."""

import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.control import completion, stepper
from tests.support.message_runs import MESH, assert_in_order, quietly, random_graph, run_graph

SLOW = ns.Link(latency_cycles=40, flits_per_cycle=0.4, buffer_flits=6)
WIDE = ns.Link(flits_per_cycle=2)
NETWORKS = {
    "mesh": {},
    "one vc": {"router": ns.Router(vcs=1)},
    "torus": {"topology": ns.Torus(shape=(4, 4)), "router": ns.Router(vcs=2)},
    "ring": {"topology": ns.Torus(shape=(16,), one_way="up")},
    "tree": {"topology": ns.FatTree(arity=4, levels=2), "endpoint": ns.Endpoint(ports=2)},
    "valiant": {"routing": ns.Valiant(), "router": ns.Router(speculative=True)},
    "package": {
        "topology": ns.Package(die=ns.Mesh(shape=(2, 2)), grid=(2, 2), link=SLOW, links_per_edge=1)
    },
    "wide": {"topology": ns.Mesh(shape=(4, 4), link=WIDE, node_link=WIDE)},
    "errors": {"topology": ns.Mesh(shape=(4, 4), link=ns.Link(bit_error_rate=1e-4))},
    "costs": {
        "endpoint": ns.Endpoint(
            ports=3, port_choice="random", engines=2, send_cycles=5, receive_cycles=7
        ),
        "memory": ns.Memory(nodes=[3], flits_per_cycle=0.3, latency_cycles=11),
    },
    "ranked": {"scheduler": ns.Pifo(rank="oldest_first"), "routing": ns.MinimalAdaptive()},
    "output queues": {"router": ns.Router(queueing="output", queue_packets=2)},
}


def scenario_of(name, seed, background=0.1):
    traffic = [ns.Messages(graph=random_graph(seed, 16)), ns.Uniform(load=background)]
    return ns.Scenario(
        **{"topology": MESH} | NETWORKS[name], traffic=traffic[: 1 + bool(background)]
    )


@pytest.mark.parametrize("background", [0, 0.1])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_random_graph_runs_in_order_with_one_digest(name, background):
    scenario = scenario_of(name, len(name), background)
    result, graph = quietly(scenario, threads=1), scenario.traffic[0].graph
    assert result.status == "completed"
    assert_in_order(graph, result.messages)
    assert result.completion_cycles == result.messages.done.max()
    assert result.tables.series.delivered[-1, 0] == graph.flits.sum()
    assert result.flits.in_flight == result.packets.in_flight == 0
    assert quietly(scenario, threads=3).digest == result.digest


def test_threads_skip_a_gap_of_a_trillion_cycles():
    graph = ns.MessageGraph([0, 15], [15, 0], flits=4, cycle=[0, 10**12], after=[(1, 0)])
    scenario = ns.Scenario(topology=MESH, traffic=ns.Messages(graph=graph))
    assert quietly(scenario, threads=2).completion_cycles == 10**12 + 40


@pytest.mark.parametrize("threads", [1, 2])
def test_so_does_a_run_that_records_every_packet(threads):
    """Each burst is longer than the kernels' log."""
    graph = ns.MessageGraph([0, 15], [15, 0], flits=70_000, cycle=[0, 10**12], after=[(1, 0)])
    scenario = ns.Scenario(
        topology=MESH,
        traffic=ns.Messages(graph=graph, packet_flits=1),
        telemetry=ns.Telemetry(packets=True),
    )
    packets = quietly(scenario, threads=threads).telemetry.packets
    assert packets.source[:].tolist() == [0] * 70_000 + [15] * 70_000
    assert len(np.unique(packets.injected[:])) == 140_000


def test_a_run_in_which_nothing_is_sent_has_no_flows():
    with pytest.raises(ns.InputError, match="no node sends"):
        run_graph(ns.MessageGraph(0, -1, delay_cycles=5)).to_dataframe("flows")


def test_random_traffic_is_the_same_beside_an_idle_graph():
    random = ns.Uniform(load=0.3, stop_cycle=1500)
    scenario = ns.Scenario(
        topology=ns.Torus(shape=(4, 4)),
        traffic=[random, ns.Flow(source=0, destination=1, load=1e-9, stop_cycle=1)],
    )
    idle = ns.Messages(graph=ns.MessageGraph(0, -1))
    assert quietly(scenario.replace(traffic=[random, idle])).latency == quietly(scenario).latency


def test_background_traffic_slows_a_collective_and_keeps_its_own_figures():
    ring = ns.Collective(operation="all_reduce", bytes=2**14, start_cycle=300)
    alone = quietly(ns.Scenario(topology=MESH, traffic=ring))
    shared = quietly(ns.Scenario(topology=MESH, traffic=[ring, ns.Uniform(load=0.2)]))
    assert shared.completion_cycles > alone.completion_cycles
    assert shared.classes["uniform"].offered_flits_per_cycle == pytest.approx(3.2, rel=0.1)
    assert shared.classes["uniform"].completion is None


def test_a_starved_workload_ends_the_run(monkeypatch):
    monkeypatch.setattr(completion, "STARVATION_CYCLES", 1000)
    result = run_graph(
        ns.MessageGraph(0, 1, flits=4, cycle=100),
        traffic=[ns.Flow(source=0, destination=1, load=4, priority=-1)],
        scheduler=ns.Pifo(rank="priority"),
        router=ns.Router(buffer_flits=16),
    )
    assert (result.status, result.completion_cycles) == ("saturated", None)
    assert "starves" in result.reason
    assert result.classes["messages"].completion.arrived == 0


def test_a_workload_that_deadlocks_says_so():
    ring = ns.Graph(edges=[(i, (i + 1) % 6) for i in range(6)])
    graph = ns.MessageGraph(np.arange(6), (np.arange(6) + 2) % 6, flits=400)
    settings = {"router": ns.Router(vcs=1), "routing": ns.ShortestPath()}
    result = run_graph(graph, ring, own={"packet_flits": 32}, **settings)
    assert (result.status, result.completion_cycles) == ("deadlocked", None)
    assert (result.messages.done == -1).all()


def test_a_result_file_holds_its_graph_and_repeats_the_run(tmp_path):
    graph = ns.MessageGraph([0, 5], [5, 0], flits=[3, 9], after=[(1, 0)], ids=["ask", "=tëll"])
    result = run_graph(graph)
    result.save(tmp_path / "run.h5")
    stored = ns.load(tmp_path / "run.h5")
    assert stored.to_dict() == result.to_dict()
    assert stored.to_dataframe("messages")["id"].tolist() == ["ask", "=tëll"]
    assert quietly(stored.scenario).digest == result.digest


def test_a_checkpoint_resumes_a_workload(tmp_path, monkeypatch):
    scenario, advance = scenario_of("costs", 3), stepper.Stepper._advance

    def interrupt_midway(self, stops):
        advance(self, stops)
        self.terminal.interrupted |= self.backend.runs[0].now > 400

    with monkeypatch.context() as patch:
        patch.setattr(stepper.Stepper, "_advance", interrupt_midway)
        stopped = quietly(scenario, checkpoint=tmp_path / "saved.h5")
    assert (stopped.status, stopped.completion_cycles) == ("interrupted", None)
    assert quietly(scenario, checkpoint=tmp_path / "saved.h5").digest == quietly(scenario).digest


def test_settings_that_have_no_effect_are_named():
    barrier = ns.Collective(operation="barrier", bytes=1)
    finite = ns.Scenario(topology=MESH, traffic=barrier, run=ns.Run(measure_cycles=5))
    assert "run.measure_cycles: no effect" in ns.check(finite).warnings[0]
    assert "run.drain: no effect" in ns.check(finite.replace(run=ns.Run(drain=False))).warnings[0]
    with pytest.raises(ns.InputError, match="a load is for random traffic"):
        finite.with_load(0.1)
