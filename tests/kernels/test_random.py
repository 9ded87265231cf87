"""The random processes against theory. Seeds are fixed, so every run is the same."""

import numpy as np
import pytest
from scipy import stats

import nocsim as ns
from nocsim_kernels.runtime.jit import entry_point
from nocsim_kernels.stats.histogram import BUCKETS, bucket
from tests.support.generator import Dice, packet_table, packets
from tests.support.probe import drain, simulator

SOURCE, CLASS, CREATED, DESTINATION = range(4)
UNLIKELY = 1e-4


def created(traffic, nodes, cycles, seed=1):
    scenario = ns.Scenario(seed=seed, topology=ns.Mesh(shape=(nodes,)), traffic=traffic)
    return packet_table(simulator(scenario), cycles)


def gaps(table):
    return np.diff(table[:, CREATED])[np.diff(table[:, SOURCE]) == 0]


def assert_geometric(samples, chance):
    edges = np.unique(np.ceil(np.log1p(-np.linspace(0, 0.99, 34)) / np.log1p(-chance)))
    expected = -np.diff(np.exp(edges * np.log1p(-chance)), append=0) * len(samples)
    observed = np.bincount(np.searchsorted(edges, samples) - 1, minlength=len(edges))
    assert stats.chisquare(observed, expected).pvalue > UNLIKELY
    assert samples.mean() == pytest.approx(1 / chance, rel=4 / np.sqrt(len(samples)))


@pytest.mark.parametrize("chance", [0.9, 0.5, 0.05, 1e-3, 1e-6, 1e-9])
def test_bernoulli_gaps_are_geometric(chance):
    cycles = min(int(3000 / chance), 2**40)
    assert_geometric(gaps(created(ns.Uniform(load=4 * chance), 32, cycles)), chance)


def test_the_first_packet_comes_after_a_geometric_gap_too():
    table = created(ns.Uniform(load=0.4), nodes=5000, cycles=200)
    _, firsts = np.unique(table[:, SOURCE], return_index=True)
    assert_geometric(table[firsts, CREATED] + 1, 0.1)


def test_successive_gaps_are_independent():
    samples = gaps(created(ns.Uniform(load=0.4), nodes=1, cycles=1_000_000))
    assert stats.pearsonr(samples[1:], samples[:-1]).pvalue > UNLIKELY


def test_a_rate_of_one_fills_every_cycle_and_a_rate_of_zero_none():
    assert created(ns.Uniform(load=4), 1, 1000)[:, CREATED].tolist() == list(range(1000))
    assert len(created(ns.Uniform(load=0), 16, 2**40)) == 0


@pytest.mark.parametrize(("on", "off", "chance"), [(20, 60, 0.4), (2, 2, 0.5), (100, 10, 0.05)])
def test_on_off_sources_have_the_mean_and_the_variance_of_their_markov_chain(on, off, chance):
    duty, window, windows, nodes = on / (on + off), 200, 100, 200
    bursts = ns.Bursts(on_cycles=on, off_cycles=off)
    table = created(ns.Uniform(load=4 * chance * duty, bursts=bursts), nodes, window * windows)
    counts = np.bincount(
        table[:, SOURCE] * windows + table[:, CREATED] // window, minlength=nodes * windows
    )

    rate, lags = chance * duty, np.arange(1, window)
    covariance = chance**2 * duty * (1 - duty) * (1 - 1 / on - 1 / off) ** lags
    variance = window * rate * (1 - rate) + 2 * ((window - lags) * covariance).sum()
    assert counts.mean() == pytest.approx(window * rate, rel=0.015)
    assert counts.var() == pytest.approx(variance, rel=0.04)


def test_bursts_and_silences_are_geometric():
    bursts = ns.Bursts(on_cycles=10, off_cycles=30)
    table = created(ns.Uniform(load=0.25, packet_flits=1, bursts=bursts), 1, 1_000_000)
    steps = gaps(table)
    assert_geometric(steps[steps > 1] - 1, 1 / 30)
    assert_geometric(np.diff(np.flatnonzero(steps > 1)), 1 / 10)


def test_on_off_sources_offer_their_load_from_the_first_cycle():
    bursts, nodes = ns.Bursts(on_cycles=5, off_cycles=15), 20_000
    table = created(ns.Uniform(load=0.25, packet_flits=1, bursts=bursts), nodes, cycles=30)
    assert np.bincount(table[:, CREATED]) / nodes == pytest.approx([0.25] * 30, rel=0.05)


@pytest.mark.parametrize("weights", [None, (1, 2, 7), (1000, 1, 30)])
def test_hotspots_get_their_shares(weights):
    hotspot = ns.Hotspot(load=2, destinations=(7, 0, 3), weights=weights)
    counts = np.bincount(created(hotspot, 8, 50_000)[:, DESTINATION])
    shares = np.array(weights or (1, 1, 1))
    expected = counts.sum() * shares / shares.sum()
    assert stats.chisquare(counts[[7, 0, 3]], expected).pvalue > UNLIKELY


def test_uniform_traffic_joins_every_pair_equally_often_a_node_with_itself_included():
    table = created(ns.Uniform(load=1), nodes=13, cycles=40_000)
    pairs = np.bincount(table[:, SOURCE] * 13 + table[:, DESTINATION], minlength=13**2)
    assert stats.chisquare(pairs).pvalue > UNLIKELY


def test_destinations_are_independent_between_sources_classes_seeds_and_cycles():
    every_cycle, nodes, cycles = ns.Uniform(load=4), 8, 10_000
    one, other = (
        created([every_cycle] * 2, nodes, cycles, seed)[:, DESTINATION].reshape(nodes, 2, cycles)
        for seed in (1, 2)
    )
    first = one[0, 0]
    for second in [*one[1:, 0], *one[:, 1], *other[:, 0], np.roll(first, 1), np.roll(one[1, 0], 1)]:
        pairs = np.bincount(first * nodes + second, minlength=nodes**2)
        assert stats.chisquare(pairs).pvalue > UNLIKELY


def test_two_sources_create_in_the_same_cycle_only_by_chance():
    cycles = 200_000
    table = created(ns.Uniform(load=0.8), nodes=2, cycles=cycles)
    together = int((np.bincount(table[:, CREATED]) == 2).sum())
    assert stats.binomtest(together, cycles, 0.2**2).pvalue > UNLIKELY


def test_routing_coins_are_fair_and_independent_of_each_other_and_of_the_destination():
    sim = simulator(ns.Scenario(topology=ns.Mesh(shape=(4,)), traffic=ns.Uniform(load=2)))
    toss = Dice(sim).toss
    outcomes = [
        p.destination * 4 + toss(p, 0, [0, 2]) + toss(p, 1, [0, 1]) for p in packets(sim, 4000)
    ]
    assert stats.chisquare(np.bincount(outcomes, minlength=16)).pvalue > UNLIKELY


@entry_point
def _to_buckets(latencies):
    for index in range(len(latencies)):
        latencies[index] = bucket(latencies[index])


def buckets_of(latencies):
    buckets = np.array(latencies, np.int64)
    _to_buckets(buckets)
    return buckets


def test_a_bucket_of_the_histogram_spans_under_one_percent():
    spread = np.geomspace(1, 2**32 - 1, 500_000).astype(np.int64)
    latencies = np.unique([*range(1000), *spread, 2**32 - 1])
    buckets = buckets_of(latencies)
    assert (buckets[0], buckets[-1]) == (0, BUCKETS - 1)
    assert set(np.diff(buckets)) == {0, 1}

    next_bucket_starts = latencies[1:][np.diff(buckets) == 1]
    least, most = next_bucket_starts[:-1], next_bucket_starts[1:] - 1
    assert (most < least * 1.01).all()


def test_the_histogram_holds_the_latency_of_every_measured_packet():
    """A packet is created every cycle and one leaves every third, so each waits two more."""
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=(1,)),
        router=ns.Router(vcs=1),
        traffic=ns.Uniform(load=1, packet_flits=1),
        run=ns.Run(warmup_cycles=100, measure_cycles=640),
    )
    sim = simulator(scenario)
    sim.advance(3000)
    drain(sim)

    latencies = 7 + 2 * np.arange(100, 740)
    latency, network_latency = sim.histogram()[0]
    assert latency.tolist() == np.bincount(buckets_of(latencies), minlength=BUCKETS).tolist()
    assert network_latency @ np.arange(BUCKETS) == sim.tally("network_latency_sum")[0]
    assert sim.tally("batch_packets")[0].tolist() == [20] * 32
    assert sim.tally("batch_latency")[0].tolist() == latencies.reshape(32, 20).sum(axis=1).tolist()
