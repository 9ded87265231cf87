import numpy as np
import pytest

import nocsim as ns


def partners(kind, shape, **settings):
    traffic = ns.Traffic.from_dict({"kind": kind, "load": 0.1, **settings})
    network = ns.Mesh(shape=shape).build()
    return traffic.pattern(network, np.random.default_rng(0)).destinations.tolist()


@pytest.mark.parametrize(
    ("kind", "source", "destination"),
    [
        ("bit_complement", 0b000110, 0b111001),
        ("transpose", 0b001110, 0b110001),
        ("bit_reversal", 0b000110, 0b011000),
        ("shuffle", 0b100110, 0b001101),
        ("tornado", 6 + 8 * 1, 1 + 8 * 4),
        ("neighbor", 7 + 8 * 2, 0 + 8 * 3),
    ],
)
def test_patterns_on_64_nodes(kind, source, destination):
    found = partners(kind, (8, 8))
    assert found[source] == destination
    assert sorted(found) == list(range(64))


@pytest.mark.parametrize(
    "kind", ["transpose", "bit_complement", "tornado", "neighbor", "random_permutation"]
)
def test_patterns_on_36_nodes_are_true_permutations(kind):
    assert sorted(partners(kind, (6, 6))) == list(range(36))


@pytest.mark.parametrize(
    ("kind", "shape", "why"),
    [
        ("bit_reversal", (10, 10), "power of two, but there are 100"),
        ("shuffle", (10, 10), "power of two, but there are 100"),
        ("transpose", (3, 4), "square number of nodes, but there are 12"),
    ],
)
def test_a_pattern_that_does_not_fit_says_why(kind, shape, why):
    with pytest.raises(ns.InputError, match=why):
        partners(kind, shape)


def test_a_permutation_with_a_seed_outlasts_the_scenario_seed():
    def hops(**settings):
        traffic = ns.RandomPermutation(load=0.01, **settings)
        scenario = ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=traffic)
        return [ns.run(scenario.replace(seed=seed)).tables.links.flits > 0 for seed in (1, 2)]

    assert np.array_equal(*hops(seed=5))
    assert not np.array_equal(*hops())


def test_a_flow_to_a_node_that_is_not_there():
    flow = ns.Flow(source=0, destination=16, load=0.1)
    with pytest.raises(ns.InputError, match=r"traffic\[0\].destination = 16, .* are 0 to 15"):
        ns.run(ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=flow))
