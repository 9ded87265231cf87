import re

import pytest

import nocsim as ns

MESH = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=[ns.Uniform(load=0.2)])


def lasting(scenario, warmup, window, drain=True):
    return scenario.replace(run=ns.Run(warmup_cycles=warmup, measure_cycles=window, drain=drain))


def test_a_steady_run_converges_and_ends_empty():
    result = ns.run(MESH)
    assert result.status == "converged"
    assert result.latency.ci95 < 0.02 * result.latency.mean
    assert result.packets.in_flight == result.flits.in_flight == 0


@pytest.mark.parametrize(
    ("scenario", "why"),
    [
        (lasting(MESH, 10, 10_000), "warm-up of 10 cycles is shorter"),
        (lasting(MESH, 1000, 64), "known only within"),
        (lasting(MESH, 1000, 1), "too few packets"),
        (lasting(MESH, 1000, 200, drain=False), "had arrived at the end"),
        (MESH.with_load(0), "too few packets"),
    ],
)
def test_a_stable_run_that_proves_too_little_is_inconclusive(scenario, why):
    result = ns.run(scenario)
    assert result.status == "inconclusive"
    assert why in result.reason


def test_a_large_network_that_is_still_filling_is_not_saturated():
    filling = MESH.replace(topology=ns.Mesh(shape=(64, 64))).with_load(0.02)
    result = ns.run(lasting(filling, 0, 150, drain=False))
    assert result.accepted_load < 0.5 * result.offered_load
    assert result.status == "inconclusive"
    assert result.cycles == 150


@pytest.mark.parametrize("seed", range(20))
def test_bursts_are_not_taken_for_saturation(seed):
    bursts = ns.Bursts(on_cycles=100, off_cycles=300)
    flow = ns.Flow(source=0, destination=1, load=0.4, bursts=bursts)
    assert ns.run(MESH.replace(traffic=flow, seed=seed)).status != "saturated"


@pytest.mark.parametrize(("warmup", "window"), [(1000, 1), (0, 100), (1000, 500), (1000, 20_000)])
def test_an_overloaded_torus_is_saturated_at_any_window_length(warmup, window):
    torus = ns.Scenario(
        topology=ns.Torus(shape=(10, 10)),
        router=ns.Router(vcs=3),
        traffic=[ns.Uniform(load=1.0, packet_flits=5)],
    )
    result = ns.run(lasting(torus, warmup, window))
    assert (result.status, result.latency, result.network_latency) == ("saturated", None, None)
    assert 0 < result.accepted_load < 8 / 10
    assert result.flits.in_flight == 0
    assert result.cycles < warmup + window + 2000


def test_deep_buffers_do_not_hide_saturation():
    deep = ns.Scenario(
        topology=ns.Mesh(shape=(3,)),
        router=ns.Router(buffer_flits=60_000),
        traffic=[ns.Hotspot(destinations=[1], load=0.5)],
    )
    assert ns.run(deep).status == "saturated"


def test_a_stable_class_keeps_its_latency_beside_a_saturated_one():
    jam = [ns.Flow(name=f"jam{node}", source=node, destination=7, load=0.9) for node in (5, 6)]
    calm = ns.Flow(name="calm", source=56, destination=58, load=0.001)
    result = ns.run(MESH.replace(traffic=[*jam, calm]))
    assert (result.status, result.latency) == ("saturated", None)
    assert result.classes["jam5"].latency is None
    assert result.classes["calm"].latency.p50 == 3 * 4 + 2 + 3 + 3


def ring(edges, traffic, **router):
    return ns.Scenario(
        topology=ns.Graph(edges=[*((i, (i + 1) % 6) for i in range(6)), *edges]),
        router=ns.Router(vcs=1, buffer_flits=2, **router),
        routing=ns.ShortestPath(),
        traffic=traffic,
    )


ROUND_THE_RING = [ns.Flow(source=i, destination=(i + 2) % 6, load=0.9) for i in range(6)]


@pytest.mark.parametrize("wait_for_tail_credit", [False, True])
def test_a_deadlock_is_foretold_and_names_its_cycle(wait_for_tail_credit):
    with pytest.warns(ns.NocsimWarning, match="can deadlock"):
        result = ns.run(ring([], ROUND_THE_RING, wait_for_tail_credit=wait_for_tail_credit))
    assert (result.status, result.latency) == ("deadlocked", None)
    channels = [re.fullmatch(r"(\d) -> (\d) VC 0", name).groups() for name in result.deadlock]
    assert len(channels) == 6
    assert all(a[1] == b[0] for a, b in zip(channels, channels[1:] + channels[:1], strict=True))


@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
def test_a_deadlock_is_found_while_the_rest_of_the_network_moves():
    elsewhere = ns.Flow(name="elsewhere", source=6, destination=7, load=0.1)
    result = ns.run(ring([(0, 6), (6, 7)], [*ROUND_THE_RING, elsewhere]))
    assert result.status == "deadlocked"
    assert not any("7" in name for name in result.deadlock)


@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
def test_a_jam_behind_a_very_long_link_is_no_deadlock():
    far = ns.Edge(routers=(0, 6), link=ns.Link(latency_cycles=3000))
    result = ns.run(ring([far], ns.Flow(source=3, destination=6, load=0.5)))
    assert result.status == "saturated"
