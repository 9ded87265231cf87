import numpy as np
import pytest
from scipy import stats

from nocsim.results.latency import T_95, Batches, Latency
from nocsim_kernels.stats.histogram import bucket_edges


@pytest.mark.parametrize("scale", [30, 3000, 3_000_000])
def test_percentiles_are_within_a_percent(scale):
    samples = 1 + np.random.default_rng(1).lognormal(np.log(scale), 1, 5000).astype(int)
    histogram, edges = np.histogram(samples, bucket_edges())
    latency = Latency(len(samples), samples.mean(), samples.max(), None, histogram, edges)
    for percent, rank in ((0, 1), (10, 500), (50, 2500), (99, 4950), (99.9, 4995), (100, 5000)):
        exact = np.sort(samples)[rank - 1]
        assert latency.percentile(percent) == pytest.approx(exact, rel=0.004)


def test_the_table_of_students_t():
    for batches, value in T_95.items():
        assert value == pytest.approx(stats.t.ppf(0.975, batches - 1), abs=0.001)


def test_equal_independent_batches_give_the_textbook_interval():
    means = np.array([40, 42, 41, 39] * 8)
    low, high = stats.t.interval(0.95, 31, scale=stats.sem(means))
    batches = Batches(np.full(32, 100), means * 100, cycles=1000)
    assert batches.ci95() == pytest.approx((high - low) / 2, rel=0.001)
    assert batches.drift() == 0


def test_a_rising_latency_is_a_drift():
    means = np.linspace(100, 110, 32) + np.random.default_rng(1).normal(0, 0.3, 32)
    assert Batches(np.ones(32), means, cycles=5000).drift() == pytest.approx(10, rel=0.1)
