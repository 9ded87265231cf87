"""Random traffic whose rate, length or span is not the same throughout."""

import numpy as np
import pytest

import nocsim as ns
from tests.support.message_runs import quietly

SMALL = ns.Mesh(shape=(3, 1))


def packets_of(traffic, cycles=40_000):
    scenario = ns.Scenario(
        topology=SMALL,
        router=ns.Router(buffer_flits=8),
        traffic=traffic,
        run=ns.Run(warmup_cycles=0, measure_cycles=cycles),
        telemetry=ns.Telemetry(packets=True),
    )
    return quietly(scenario).to_dataframe("packets").query(f"created < {cycles}")


@pytest.mark.parametrize("scale", [1, 0.5])
def test_each_pair_of_a_matrix_gets_its_load(scale):
    loads = np.array([[0, 0.3, 0.1], [0, 0, 0], [0.2, 0, 0]])
    matrix = ns.Matrix(loads=loads, packet_flits=2)
    assert matrix.load == pytest.approx(0.3)
    packets, measured = packets_of(matrix.replace(load=0.3 * scale)), np.zeros((3, 3))
    np.add.at(measured, (packets["source"], packets["destination"]), packets["flits"] / 40_000)
    assert measured == pytest.approx(loads * scale, rel=0.08)
    assert ns.check(ns.Scenario(topology=SMALL, traffic=matrix)).throughput_bound == 0.75


def test_a_pair_sends_only_within_its_part_of_each_period():
    timed = ns.Pair(
        source=0, destination=1, packets_per_cycle=0.2, on_cycle=10, off_cycle=30, period_cycles=100
    )
    packets = packets_of(ns.Matrix(pairs=[timed, (0, 2, 0.1)], packet_flits=1))
    to_1, to_2 = (packets.query(f"destination == {node}")["created"] for node in (1, 2))
    assert set(to_1 % 100) == set(range(11, 30))
    assert (len(to_1), len(to_2)) == pytest.approx((0.2 * 19 * 400, 4000), rel=0.08)


def test_after_a_send_the_other_rate_holds():
    pair = ns.Pair(
        source=0, destination=1, packets_per_cycle=0.05, after_send_packets_per_cycle=0.6
    )
    gaps = np.diff(np.sort(packets_of(ns.Matrix(pairs=[pair], packet_flits=1))["created"]))
    assert (gaps == 1).mean() == pytest.approx(0.6, abs=0.03)
    assert gaps.mean() == pytest.approx(1 + 0.4 / 0.05, rel=0.08)


def test_a_source_that_asks_for_too_much_is_held_to_a_packet_a_cycle():
    greedy = ns.Matrix(pairs=[(0, 0, 0.9), (0, 1, 0.6)], packet_flits=1, stop_cycle=1000)
    assert (
        "asks for 1.5 packets" in ns.check(ns.Scenario(topology=SMALL, traffic=greedy)).warnings[0]
    )
    assert len(packets_of(greedy)) == 1000


def test_mixed_lengths_come_in_their_proportions_at_the_load_asked_for():
    flits = packets_of(ns.Uniform(load=0.2, packet_mix={1: 3, 5: 1}))["flits"]
    assert (flits == 5).mean() == pytest.approx(0.25, abs=0.015)
    assert flits.sum() / 3 / 40_000 == pytest.approx(0.2, rel=0.04)


def test_a_class_creates_packets_only_from_its_start_to_its_stop():
    burst = ns.Flow(source=0, destination=2, load=1, packet_flits=1, start_cycle=70, stop_cycle=90)
    assert sorted(packets_of(burst)["created"]) == list(range(70, 90))
