import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.workload.collectives import collective
from nocsim.workload.collectives.catalogue import ALGORITHMS


@pytest.mark.parametrize("operation", ALGORITHMS)
def test_the_default_algorithm_takes_any_ranks_and_bytes(operation):
    for ranks, size in ((1, 8), (7, 0), (7, 1), (np.int64(6), np.int64(2**60))):
        assert collective(operation, ranks, size).ranks == ranks


@pytest.mark.parametrize(
    ("arguments", "options", "complaint"),
    [
        (("allreduce", 4, 8), {}, "operation = 'allreduce', but it should be 'all_reduce'"),
        (("all_reduce", 4, 8, "rings"), {}, "algorithm = 'rings' .* did you mean ring?"),
        (("all_reduce", 0, 8), {}, "ranks = 0"),
        (("all_reduce", None, 8), {}, "ranks = None"),
        (("all_reduce", 4, -1), {}, "bytes = -1"),
        (("all_reduce", 4, 8), {"root": 0}, "root = 0, but all_reduce by 'ring' has no use"),
        (("all_gather", 4, 8), {"reduce_bytes_per_cycle": 1}, "has no use"),
        (("broadcast", 4, 8, "multicast"), {"chunk_bytes": 4}, "has no use"),
        (("broadcast", 4, 8), {"rot": 1}, "did you mean root?"),
        (("broadcast", 4, 8), {"root": 4}, "root = 4, but the ranks are 0 to 3"),
        (("all_reduce", 4, 8, "2d"), {"shape": (3, 2)}, "holds 6 ranks, but ranks = 4"),
        (("all_reduce", 4, 8, "hierarchical"), {}, "group_ranks is missing"),
        (("all_reduce", 4, 8, "hierarchical"), {"group_ranks": 5}, "group_ranks = 5"),
        (("reduce", 4, 8), {"reduce_bytes_per_cycle": 1e-30}, "raise it"),
        (("all_reduce", 10**6, 8), {}, "rows, but the limit is .* fewer ranks"),
        (("reduce", 4, 2**50), {"chunk_bytes": 1}, "a larger chunk_bytes"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(arguments, options, complaint):
    with pytest.raises(InputError, match=complaint):
        collective(*arguments, **options)


def test_a_graph_too_large_for_the_machine_is_refused(monkeypatch):
    monkeypatch.setattr("nocsim.base.limits.machine_bytes", lambda: 10**8)
    with pytest.raises(InputError, match=r"needs 0\.4 GB of memory"):
        collective("all_reduce", 1024, 2**20)
