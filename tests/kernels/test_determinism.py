"""No statistic depends on how the work is shared out."""

import random

import numpy as np
import pytest

import nocsim as ns
from tests.support.probe import simulator, statistics
from tests.support.random_scenarios import random_faulty_scenario, random_scenario

CYCLES = 400
LONG = ns.Link(latency_cycles=6)
SCENARIOS = {
    **{f"random {seed}": random_scenario(seed) for seed in range(2000, 2038)},
    **{f"faulty {seed}": random_faulty_scenario(seed) for seed in range(2000, 2012)},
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
every_scenario = pytest.mark.parametrize("scenario", SCENARIOS.values(), ids=list(SCENARIOS))


def outcome(scenario, longest_chunk=None, shuffled=False, **options):
    """The statistics after a run with the sources open, and then as long with them closed."""
    rng = random.Random(0)
    with simulator(scenario, **options) as sim:
        for stop in (CYCLES, 2 * CYCLES):
            while sim.now < stop:
                if shuffled:
                    sim.tiles[0] = np.array(rng.sample(list(sim.tiles[0]), len(sim.tiles[0])))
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
    assert outcome(scenario, longest_chunk=9, shuffled=True, tile_ports=1) == outcome(scenario)


@every_scenario
def test_lanes_and_mailboxes_agree(scenario):
    usual = outcome(scenario)
    assert outcome(scenario, longest_mailbox=0) == usual
    assert outcome(scenario, longest_mailbox=0, threads=2, tile_ports=1) == usual
    assert outcome(scenario, longest_mailbox=64) == usual


def test_another_seed_gives_another_result():
    scenario = SCENARIOS["links that let a thread run ahead"]
    assert outcome(scenario.replace(seed=2)) != outcome(scenario)
