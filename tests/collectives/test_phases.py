"""Collectives over a grid take the time of their closed forms, with a port for each dimension."""

import pytest

import nocsim as ns
from tests.collectives.interpreters import completion

A, B, N = 700, 3, 24 * 120
SHAPE, AXES = (4, 3, 2), (0, 1, 2)


def ring(ranks, size):
    """Of a reduce-scatter or an all-gather."""
    return (ranks - 1) * (A + size * B / ranks)


def time_of(operation, shape=SHAPE, ranks=24, axes=AXES, ports=8, **keys):
    graph = ns.Phases(shape=shape, **keys).graph(operation, ranks, N, axes, 1.0)
    return completion(graph, A, B, ports)


def test_each_dimension_works_on_what_the_last_has_left():
    scattering = ring(4, N) + ring(3, N / 4) + ring(2, N / 12)
    assert time_of("reduce_scatter") == time_of("all_gather") == scattering
    assert time_of("all_reduce", scatter_first=True) == 2 * scattering
    assert time_of("all_reduce") == 2 * sum(ring(p, N) for p in SHAPE)
    assert time_of("all_to_all") == sum(p / 2 * ring(p, N) for p in SHAPE)


def test_each_dimension_has_its_own_algorithm():
    algorithms = {"all_reduce": ["halving_doubling", "direct", "ring"]}
    halving, direct = 2 * A + N * B * 3 / 4, A + N * B / 12
    expected = 2 * (halving + direct + ring(2, N / 12))
    assert time_of("all_reduce", algorithms=algorithms, scatter_first=True) == expected


def test_one_algorithm_or_a_group_off_the_rows_has_one_dimension():
    assert time_of("all_gather", algorithms={"all_gather": ["ring"]}) == ring(24, N)
    assert time_of("all_gather", ranks=5, axes=None) == ring(5, N)
    assert time_of("all_gather", ranks=8, axes=(0, 2)) == ring(4, N) + ring(2, N / 4)


@pytest.mark.parametrize(("active", "rounds"), [(1, 4), (2, 2), (3, 2), (9, 1)])
def test_chunks_follow_each_other_through_the_dimensions(active, rounds):
    """The first dimension is the slowest, so the last chunk alone is seen in the others."""
    expected = rounds * ring(4, N / 4) + ring(3, N / 16) + ring(2, N / 48)
    assert time_of("reduce_scatter", chunks=4, active_chunks=active, ports=12) == expected


def test_sums_overlap():
    keys = {"algorithms": {"reduce_scatter": ["direct"]}, "reduce_gbytes_per_s": 0.5, "ports": 23}
    assert time_of("reduce_scatter", **keys) == A + (B + 2) * N / 24


def test_no_byte_is_lost_where_chunks_are_unequal():
    for size in (0, 3, 1001):
        graph = ns.Phases(shape=[5], chunks=7).graph("all_reduce", 5, size, (0,), 1.0)
        assert graph.bytes.sum() == 8 * size


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        (["ring", "ring"], "lists 2; give one, or 3"),
        (["tree", "ring", "ring"], "cannot have 'tree' in dimension 1"),
        (["rings"], "did you mean ring"),
    ],
)
def test_algorithms_that_do_not_suit_are_refused(names, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        ns.Phases(shape=SHAPE, scatter_first=True, algorithms={"all_reduce": names})


@pytest.mark.parametrize(
    ("operation", "name"),
    [("reduce_scatter", "halving"), ("all_gather", "doubling"), ("all_reduce", "halving_doubling")],
)
def test_halves_go_to_the_nearest_rank_as_in_astra_sim(operation, name):
    graph = ns.Phases(shape=[8], algorithms={operation: [name]}).graph(operation, 8, N, (0,), 1.0)
    sent = graph.bytes > 0
    apart = graph.source[sent] ^ graph.destination[sent]
    assert set(zip(apart, graph.bytes[sent], strict=True)) == {(1, N / 2), (2, N / 4), (4, N / 8)}
