import numpy as np
import pytest

import nocsim as ns
from nocsim.engine.control.precision import unsettled_batches
from nocsim.engine.control.stepper import Stepper
from nocsim.results.latency import Batches

BRIEF = ns.Run(warmup_cycles=0, measure_cycles=200, precision=0.01)
MESH = ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=ns.Uniform(load=0.45), run=BRIEF)


def test_a_run_grows_to_its_precision_and_its_scenario_repeats_it():
    coarse, fine = (ns.run(MESH.with_settings({"run.precision": x})) for x in (0.01, 0.002))
    for result in (coarse, fine):
        assert result.status == "converged"
        assert result.latency.ci95 <= result.scenario.run.precision * result.latency.mean
        assert result.scenario.run.warmup_cycles > result.latency.mean
    assert 8 < fine.cycles / coarse.cycles < 80, "the interval narrows as the root of the length"
    fixed = coarse.scenario.replace(run=coarse.scenario.run.replace(precision=None))
    assert ns.run(fixed).digest == ns.run(coarse.scenario).digest == coarse.digest


@pytest.mark.slow
def test_the_precision_is_honest():
    truth = ns.run(MESH.replace(run=ns.Run(measure_cycles=500_000), seed=0)).latency.mean
    means = np.array([ns.run(MESH.replace(seed=seed)).latency.mean for seed in range(1, 31)])
    assert (abs(means / truth - 1) <= 0.01).sum() >= 26


def test_a_slow_start_is_left_out():
    """The first packets find the long line empty, and the queues take many crossings to form."""
    line = ns.Mesh(shape=(32,), link=ns.Link(latency_cycles=20, buffer_flits=64))
    result = ns.run(MESH.replace(topology=line).with_load(0.1))
    assert result.status == "converged"
    assert result.scenario.run.warmup_cycles > 3 * result.latency.mean


@pytest.mark.parametrize("transient", [0, 3, 10])
def test_the_rule_finds_a_planted_transient(transient):
    found = []
    for seed in range(40):
        latency = np.random.default_rng(seed).normal(1000, 5, 32)
        latency[:transient] -= 60
        found.append(unsettled_batches(Batches(np.ones(32), latency, 100)))
    assert min(found) == np.median(found) == transient


def test_it_says_when_the_limit_came_first():
    result = ns.run(MESH.with_settings({"run.precision": 1e-4, "run.most_cycles": 50_000}))
    assert result.status == "inconclusive"
    assert "run.most_cycles" in result.reason
    assert result.window[1] == 50_000


def test_a_saturated_run_is_not_lengthened():
    result = ns.run(MESH.with_load(1))
    assert (result.status, result.scenario.run) == ("saturated", BRIEF)


def test_an_interrupt_keeps_the_last_whole_try(monkeypatch):
    first = ns.run(MESH.replace(run=BRIEF.replace(precision=None)))
    advance = Stepper._advance

    def interrupted_in_a_longer_try(self, wanted):
        advance(self, wanted)
        self.terminal.interrupted = self.backend.plan.scenario.run != BRIEF

    monkeypatch.setattr(Stepper, "_advance", interrupted_in_a_longer_try)
    with pytest.warns(ns.NocsimWarning, match="interrupted"):
        result = ns.run(MESH)
    assert (result.status, result.digest) == ("interrupted", first.digest)


def test_a_limit_without_a_precision_is_refused():
    with pytest.raises(ns.InputError, match="most_cycles needs precision"):
        ns.Run(most_cycles=5)
