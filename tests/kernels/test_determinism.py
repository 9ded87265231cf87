"""No statistic depends on how the work is shared out."""

import random

import numpy as np
import pytest

import nocsim as ns
from nocsim_kernels.runtime.view import View
from tests.support.probe import open_simulator, simulator, statistics
from tests.support.random_scenarios import random_faulty_scenario, random_scenario
from tests.support.sampling import sampled
from tests.support.short_runs import lone_latency

CYCLES = 400
LONG = ns.Link(latency_cycles=6)
WHOLE = {f"random {seed}": random_scenario(seed) for seed in range(2000, 2038)}
FAULTY = {f"faulty {seed}": random_faulty_scenario(seed) for seed in range(2000, 2012)}
SCENARIOS = {
    "a busy mesh of several tiles": ns.Scenario(
        topology=ns.Mesh(shape=(24, 24)),
        routing=ns.MinimalAdaptive(),
        traffic=[ns.Uniform(load=0.1), ns.Transpose(load=0.05, packet_flits=1)],
        run=ns.Run(warmup_cycles=50),
    ),
    "links that let a thread run ahead": ns.Scenario(
        topology=ns.Torus(shape=(5, 5), link=LONG, node_link=LONG),
        router=ns.Router(buffer_flits=16, speculative=True),
        traffic=ns.Uniform(load=0.8),
        run=ns.Run(warmup_cycles=50),
    ),
}
every_scenario = pytest.mark.parametrize(
    "scenario",
    [
        *sampled(WHOLE),
        *sampled(FAULTY),
        *(pytest.param(x, id=name) for name, x in SCENARIOS.items()),
    ],
)


def outcome(scenario, longest_chunk=None, shuffled=False, **options):
    """The statistics after a run with the sources open, and then as long with them closed."""
    rng = random.Random(0)
    with simulator(scenario, **options) as sim:
        for stop in (CYCLES, 2 * CYCLES):
            while sim.now < stop:
                if shuffled:
                    np.random.default_rng(sim.now).shuffle(
                        sim.orders.by_thread[0].state.visit["tile"]
                    )
                chunk = rng.randint(0, longest_chunk) if longest_chunk else CYCLES
                sim.advance(min(chunk, stop - sim.now))
            sim.close_sources()
        assert sim.tally("flits_delivered").sum() > 0
        return statistics(sim)


@every_scenario
def test_one_two_and_three_threads_agree(scenario):
    assert outcome(scenario) == outcome(scenario, threads=2) == outcome(scenario, threads=3)


@every_scenario
def test_any_chunks_agree(scenario):
    whole = outcome(scenario)
    assert outcome(scenario, longest_chunk=1) == whole
    assert outcome(scenario, longest_chunk=37, threads=2) == whole


@every_scenario
def test_routers_can_be_stepped_in_any_order(scenario):
    shuffled = outcome(scenario, longest_chunk=9, shuffled=True, tile_ports=1, waves=1)
    assert shuffled == outcome(scenario)


@every_scenario
def test_waves_over_small_tiles_agree_with_cycle_by_cycle(scenario):
    plain = outcome(scenario, longest_chunk=1, waves=1)
    assert outcome(scenario, tile_ports=1) == plain
    assert outcome(scenario, longest_chunk=99, tile_ports=7, threads=3, waves=5) == plain


@every_scenario
def test_short_rings_of_headers_agree_with_long_ones(scenario):
    short, long = simulator(scenario), open_simulator(scenario)
    short.advance(CYCLES)
    long.advance(CYCLES)
    assert statistics(short) == statistics(long)


@pytest.mark.parametrize("seed", range(2000, 2030))
def test_skipping_idle_time_changes_nothing(seed):
    scenario = random_scenario(seed)
    rare = [each.replace(load=each.load / 300) for each in scenario.traffic]
    skipping, stepping = (simulator(scenario.replace(traffic=rare), waves=1) for _ in range(2))
    stepping.orders.by_thread = [
        View(x.state._replace(meeting=0)) for x in stepping.orders.by_thread
    ]
    for sim in (skipping, stepping):
        sim.advance(30_000)
    assert statistics(skipping) == statistics(stepping)


def test_an_idle_network_reaches_the_longest_run():
    flow = ns.Flow(source=0, destination=15, load=4e-9)
    run = ns.Run(warmup_cycles=0, measure_cycles=2**40, drain=False)
    sim = simulator(ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=flow, run=run))
    sim.advance(2**40)
    assert sim.tally("packets_delivered")[0] == pytest.approx(2**40 * 1e-9, rel=0.1)
    assert sim.tally("latency_max")[0] == lone_latency([1] * 6)


def test_the_busier_part_of_a_network_gets_more_threads():
    flows = [ns.Flow(source=row * 16, destination=row * 16 + 15, load=0.9) for row in range(4)]
    scenario = ns.Scenario(topology=ns.Mesh(shape=(16, 16)), traffic=flows)
    with simulator(scenario, threads=2, tile_ports=80) as sim:
        for _ in range(4):
            sim.advance(100)
        assert set(sim.orders.by_thread[0].state.visit["tile"]) == {0, 1}


@every_scenario
def test_lanes_and_mailboxes_agree(scenario):
    usual = outcome(scenario)
    assert outcome(scenario, longest_mailbox=0) == usual
    assert outcome(scenario, longest_mailbox=0, threads=2, tile_ports=1) == usual
    assert outcome(scenario, longest_mailbox=64) == usual


def test_another_seed_gives_another_result():
    scenario = SCENARIOS["links that let a thread run ahead"]
    assert outcome(scenario.replace(seed=2)) != outcome(scenario)
