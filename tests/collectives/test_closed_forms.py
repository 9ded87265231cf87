"""Each algorithm takes the time of its closed form, where a message takes alpha + bytes * beta."""

from math import ceil, log2

import pytest

from nocsim.workload.collectives import collective
from tests.collectives.interpreters import completion

A, B, N = 700, 3, 2 * 1680
"""Alpha, beta, and a buffer that divides evenly for every count of ranks below."""
ANY, POWERS = [2, 3, 4, 5, 6, 7, 8, 12, 16], [2, 4, 8, 16]
FORMS = {
    ("all_reduce", "ring"): (ANY, lambda p: 2 * (p - 1) * (A + N * B / p)),
    ("all_reduce", "halving_doubling"): (
        POWERS,
        lambda p: 2 * A * log2(p) + 2 * N * B * (p - 1) / p,
    ),
    ("all_reduce", "tree"): (POWERS, lambda p: 2 * log2(p) * (A + N * B)),
    ("all_reduce", "direct"): (ANY, lambda p: 2 * (A + (p - 1) * N * B / p)),
    ("reduce_scatter", "direct"): (ANY, lambda p: A + (p - 1) * N * B / p),
    ("all_gather", "direct"): (ANY, lambda p: A + (p - 1) * N * B / p),
    ("all_to_all", "ring"): (ANY, lambda p: p * (p - 1) / 2 * (A + N * B / p)),
    ("reduce_scatter", "ring"): (ANY, lambda p: (p - 1) * (A + N * B / p)),
    ("reduce_scatter", "halving"): (POWERS, lambda p: A * log2(p) + N * B * (p - 1) / p),
    ("all_gather", "ring"): (ANY, lambda p: (p - 1) * (A + N * B / p)),
    ("all_gather", "doubling"): (POWERS, lambda p: A * log2(p) + N * B * (p - 1) / p),
    ("broadcast", "tree"): (POWERS, lambda p: log2(p) * (A + N * B)),
    ("broadcast", "chain"): (ANY, lambda p: (p - 1) * (A + N * B)),
    ("broadcast", "star"): (ANY, lambda p: A + (p - 1) * N * B),
    ("broadcast", "multicast"): (ANY, lambda p: A + N * B),
    ("reduce", "tree"): (POWERS, lambda p: log2(p) * (A + N * B)),
    ("reduce", "chain"): (ANY, lambda p: (p - 1) * (A + N * B)),
    ("reduce", "star"): (ANY, lambda p: A + (p - 1) * N * B),
    ("all_to_all", "pairwise"): (ANY, lambda p: (p - 1) * (A + N * B / p)),
    ("all_to_all", "direct"): (ANY, lambda p: A + (p - 1) * N * B / p),
    ("all_to_all", "bruck"): (POWERS, lambda p: log2(p) * (A + N * B / 2)),
    ("barrier", "dissemination"): (ANY, lambda p: ceil(log2(p)) * (A + N * B)),
    ("barrier", "tree"): (POWERS, lambda p: 2 * log2(p) * (A + N * B)),
}


def time_of(operation, ranks, algorithm, ports=1, **options):
    return completion(collective(operation, ranks, N, algorithm, **options), A, B, ports)


@pytest.mark.parametrize(("operation", "algorithm"), FORMS)
def test_the_time_is_the_closed_form(operation, algorithm):
    counts, form = FORMS[operation, algorithm]
    assert [time_of(operation, p, algorithm) for p in counts] == [form(p) for p in counts]


@pytest.mark.parametrize("p", ANY)
def test_two_ways_halve_the_bytes_of_a_step_given_two_ports(p):
    for operation, rounds in (("all_reduce", 2), ("reduce_scatter", 1), ("all_gather", 1)):
        expected = rounds * (p - 1) * (A + N * B / (2 * p))
        assert time_of(operation, p, "two_way_ring", ports=2) == expected


@pytest.mark.parametrize("p", [3, 5, 6, 7, 12])
def test_other_counts_keep_within_the_bounds(p):
    q, steps = 2 ** int(log2(p)), ceil(log2(p))
    inner = 2 * A * log2(q) + 2 * N * B * (q - 1) / q
    uncontended = time_of("all_reduce", p, "halving_doubling", ports=p)
    assert inner < uncontended <= inner + 2 * (A + N * B)
    assert time_of("all_reduce", p, "tree") <= 2 * steps * (A + N * B)
    assert time_of("all_to_all", p, "bruck") <= steps * (A + N * B / 2)


@pytest.mark.parametrize(("x", "y"), [(2, 2), (4, 3), (2, 8), (5, 1), (1, 5)])
def test_two_dimensions(x, y):
    p = x * y
    expected = 2 * (x + y - 2) * A + 2 * N * B * (p - 1) / p
    assert time_of("all_reduce", p, "2d", shape=(x, y)) == expected
    for operation in ("broadcast", "reduce"):
        assert time_of(operation, p, "2d", shape=(x, y)) == (x + y - 2) * (A + N * B)


@pytest.mark.parametrize(("size", "groups"), [(4, 3), (2, 7), (1, 5), (8, 1)])
def test_groups(size, groups):
    expected = 2 * log2(size) * (A + N * B) + 2 * (groups - 1) * (A + N * B / groups)
    assert time_of("all_reduce", size * groups, "hierarchical", group_ranks=size) == expected


@pytest.mark.parametrize("operation", ["broadcast", "reduce"])
@pytest.mark.parametrize("pieces", [2, 10])
def test_pieces_follow_each_other_down_a_chain(operation, pieces):
    expected = 6 * A + (5 + pieces) * N * B / pieces
    assert time_of(operation, 7, "chain", root=3, chunk_bytes=N // pieces) == expected


def test_a_reduction_adds_its_time_to_each_step_of_the_first_half():
    free = time_of("all_reduce", 6, "ring")
    assert time_of("all_reduce", 6, "ring", reduce_bytes_per_cycle=4) == free + 5 * N / 6 / 4


def test_a_rank_adds_one_message_at_a_time():
    """The root's sums are slower than its link, so they run back to back."""
    assert time_of("reduce", 6, "star", reduce_bytes_per_cycle=1 / 8) == A + N * B + 5 * 8 * N


def test_two_dimensions_use_only_neighbours_in_the_grid():
    graph = collective("broadcast", 20, N, "2d", shape=(5, 4), root=12)
    (from_y, from_x), (to_y, to_x) = divmod(graph.source, 5), divmod(graph.destination, 5)
    assert (abs(from_x - to_x) + abs(from_y - to_y) == 1).all()


def test_halving_doubling_sends_the_most_to_the_nearest():
    graph = collective("all_reduce", 16, N, "halving_doubling")
    assert (abs(graph.source - graph.destination) * graph.bytes.astype(int) == N // 2).all()
