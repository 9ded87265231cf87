"""The finite workloads make the messages that they describe."""

from collections import Counter
from itertools import product

import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.workload import Traffic
from nocsim.workload.collective import Collective
from nocsim.workload.collectives import collective
from nocsim.workload.finite import Job
from nocsim.workload.halo_exchange import HaloExchange
from nocsim.workload.incast import Incast
from nocsim.workload.mixture_of_experts import MixtureOfExperts
from nocsim.workload.multicast import Multicast
from nocsim.workload.poisson_flows import PoissonFlows
from tests.collectives.interpreters import completion, times

JOB = Job(ranks=12, shape=(6, 2))
VALID = {
    Collective: {"operation": "all_reduce", "bytes": 64},
    MixtureOfExperts: {"tokens": 4, "token_bytes": 8},
    HaloExchange: {"bytes": 8},
    Incast: {"bytes": 8},
    Multicast: {"source": 1},
    PoissonFlows: {"load": 0.1, "sizes": [[64, 100]], "flows": 10},
}


def sent(graph, least_bytes=0):
    """(source, destination, bytes) of each message."""
    columns = zip(
        *(x.tolist() for x in (graph.source, graph.destination, graph.bytes)), strict=True
    )
    return [row for row in columns if row[1] >= 0 and row[2] >= least_bytes]


@pytest.mark.parametrize("kind", VALID)
def test_saved_settings_give_the_same_messages(kind):
    workload = kind(**VALID[kind])
    assert Traffic.from_dict(workload.to_dict()).messages(JOB) == workload.messages(JOB)


@pytest.mark.parametrize(
    ("settings", "job", "shape"),
    [
        ({}, JOB, (6, 2)),
        ({"ranks": 6}, JOB, (6, 1)),
        ({"ranks": 8}, JOB, (4, 2)),
        ({"shape": (2, 3)}, JOB, (2, 3)),
        ({}, Job(12), (4, 3)),
        ({}, Job(12, shape=(2, 2, 3)), (2, 6)),
    ],
)
def test_a_collective_takes_the_networks_rows_where_they_fit(settings, job, shape):
    graph = Collective(operation="all_reduce", algorithm="2d", bytes=96, **settings).messages(job)
    assert graph == collective("all_reduce", shape[0] * shape[1], 96, "2d", shape=shape)


def test_iterations_follow_each_other():
    workload = Collective(operation="all_reduce", bytes=120, iterations=3)
    assert completion(workload.messages(JOB), 7, 1) == 3 * 2 * 11 * (7 + 10)
    assert workload.payload(JOB).bytes == 360


def test_bus_factors_are_those_of_nccl_tests():
    factors = {"all_reduce": 1.5, "reduce_scatter": 0.75, "all_gather": 0.75, "all_to_all": 0.75}
    for operation, factor in (factors | {"broadcast": 1, "reduce": 1}).items():
        assert Collective(operation=operation, bytes=64, ranks=4).payload(JOB) == (64, factor)
    assert Collective(operation="barrier").payload(JOB) is None


@pytest.mark.parametrize("barrier", [None, "dissemination", "tree"])
@pytest.mark.parametrize("ranks", [1, 2, 5, 12])
def test_every_token_is_computed_and_comes_back(barrier, ranks):
    settings = {"tokens": 9, "token_bytes": 10, "experts": 7, "top_k": 3, "skew": 1}
    workload = MixtureOfExperts(**settings, token_cycles=4, barrier=barrier, ranks=ranks)
    graph = workload.messages(JOB)
    assert graph.delay_cycles.sum() == ranks * 9 * 3 * 4
    messages = sent(graph, least_bytes=10)
    out, back = messages[: len(messages) // 2], messages[len(messages) // 2 :]
    assert Counter(out) == Counter((to, source, size) for source, to, size in back)
    start, done = times(graph, 5, 1)
    rows = np.flatnonzero(graph.bytes >= 10).tolist()
    arrived = dict(zip(out, (done[row] for row in rows), strict=False))
    for row, (host, source, size) in zip(rows[len(out) :], back, strict=True):
        ready = max(arrived.values()) if barrier else arrived[source, host, size]
        assert start[row] >= ready + 4 * size // 10


def test_a_token_goes_to_different_experts():
    graph = MixtureOfExperts(tokens=5, token_bytes=1, top_k=12, skew=3).messages(JOB)
    assert [size for _, _, size in sent(graph)] == [5] * (2 * 12 * 11)


@pytest.mark.parametrize("barrier", [None, "tree"])
def test_experts_are_as_popular_as_zipf_says_and_compute_one_token_at_a_time(barrier):
    workload = MixtureOfExperts(tokens=5000, token_bytes=1, skew=1, token_cycles=1, barrier=barrier)
    graph = workload.messages(JOB)
    work = np.sort(np.bincount(graph.source, graph.delay_cycles))[::-1]
    odds = 1 / np.arange(1, 13)
    assert work == pytest.approx(60_000 * odds / odds.sum(), rel=0.1)
    assert completion(graph, 0, 0) == work[0]


@pytest.mark.parametrize("shape", [(1,), (5,), (2, 2), (4, 3), (2, 1, 3)])
def test_each_neighbour_is_sent_a_face_each_step(shape):
    places = [place[::-1] for place in product(*map(range, shape[::-1]))]
    for periodic, reach, by_dimension in product((False, True), (1, 2), (False, True)):
        expected = []
        for place, axis, offset in product(places, range(len(shape)), range(-reach, reach + 1)):
            moved = (place[axis] + offset) % shape[axis] if periodic else place[axis] + offset
            if (other := (*place[:axis], moved, *place[axis + 1 :])) in places and other != place:
                expected.append((places.index(place), places.index(other), 8))
        settings = {"periodic": periodic, "reach": reach, "by_dimension": by_dimension}
        graph = HaloExchange(bytes=8, shape=shape, iterations=2, **settings).messages(JOB)
        assert Counter(sent(graph)) == Counter(2 * expected)


@pytest.mark.parametrize(
    ("settings", "step"),
    [
        ({}, 100 + 7 + 4 * 8),
        ({"by_dimension": True}, 100 + 2 * (7 + 2 * 8)),
        ({"barrier": "dissemination"}, 100 + 7 + 4 * 8 + 4 * (7 + 1)),
    ],
)
def test_a_step_of_a_halo_exchange_is_the_sum_of_its_phases(settings, step):
    common = {"bytes": 8, "shape": (4, 3), "iterations": 3, "compute_cycles": 100, "periodic": True}
    assert completion(HaloExchange(**common, **settings).messages(JOB), 7, 1) == 3 * step


@pytest.mark.parametrize(
    ("senders", "expected"), [(None, [0, *range(2, 12)]), (3, [0, 2, 3]), ([9, 4], [9, 4])]
)
def test_an_incast_queues_at_its_destination(senders, expected):
    workload = Incast(bytes=8, destination=1, senders=senders, rounds=2, period_cycles=1000)
    assert sent(graph := workload.messages(JOB)) == [(rank, 1, 8) for rank in 2 * expected]
    assert completion(graph, 7, 1) == 1000 + 7 + 8 * len(expected)


def test_a_multicast_is_sent_once_and_copied():
    graph = Multicast(source=1, destinations=[7, 3], bytes=8, rounds=2, period_cycles=50).messages(
        JOB
    )
    assert sent(graph) == [(1, 7, 8), (1, 3, 8)] * 2
    assert (graph.copy.tolist(), graph.cycle.tolist()) == ([0, 1, 0, 1], [0, 0, 50, 50])
    graph = Multicast(source=1, packet_flits=6).messages(Job(4))
    assert (graph.destination.tolist(), graph.flits.tolist()) == ([0, 2, 3], [6, 6, 6])


@pytest.mark.parametrize("length", [{"flows": 100_000}, {"duration_cycles": 200_000}])
@pytest.mark.parametrize(
    "sizes", [[[33, 100]], [[0, 0], [40, 100]], [[0, 20], [5, 30], [64, 30], [64, 60], [300, 100]]]
)
def test_flows_offer_their_load_in_whole_flits(length, sizes):
    graph = PoissonFlows(load=0.2, sizes=sizes, **length).messages(JOB)
    flits = np.ceil(graph.bytes / JOB.flit_bytes).sum()
    assert flits / JOB.ranks / graph.cycle.max() == pytest.approx(0.2, rel=0.015)


def test_flows_are_poisson_with_the_given_sizes_between_all_pairs():
    workload = PoissonFlows(load=0.01, sizes=[[100, 10], [1100, 50], [9100, 100]], flows=100_000)
    graph = workload.messages(JOB)
    shares = [(graph.bytes <= size).mean() for size in (99, 100, 600, 1100, 5100, 9100)]
    assert shares == pytest.approx([0, 0.1, 0.3, 0.5, 0.75, 1], abs=0.01)
    gaps = np.diff(graph.cycle[graph.source == 0])
    assert gaps.std() == pytest.approx(gaps.mean(), rel=0.05)
    pairs = Counter(row[:2] for row in sent(graph))
    assert set(pairs) == {(a, b) for a, b in product(range(12), repeat=2) if a != b}
    assert list(pairs.values()) == pytest.approx([100_000 / 132] * 132, rel=0.2)
    assert graph != workload.messages(Job(12, seed=(1,)))


@pytest.mark.parametrize(
    ("kind", "settings", "complaint"),
    [
        (Collective, {"bytes": None}, "bytes is missing"),
        (Collective, {"ranks": 13}, "ranks = 13 needs 13 nodes, but there are 12"),
        (Collective, {"algorithm": "2d", "shape": (4, 4)}, r"shape = \[4, 4\] needs 16"),
        (MixtureOfExperts, {"top_k": 3, "experts": 2}, "top_k = 3, but experts = 2"),
        (MixtureOfExperts, {"top_k": 13}, "top_k = 13, but there are 12"),
        (MixtureOfExperts, {"token_cycles": 2**40, "skew": 9}, "token_cycles = "),
        (HaloExchange, {"shape": (13,)}, "shape = "),
        (
            HaloExchange,
            {"iterations": 10**5, "reach": 1000, "periodic": True},
            "use fewer iterations",
        ),
        (Incast, {"destination": 12}, "destination = 12, but the ranks are 0 to 11"),
        (Incast, {"senders": 12}, "senders = 12 needs 13"),
        (Incast, {"senders": 0}, "senders = 0, but it should be a number from 1"),
        (Incast, {"senders": [0]}, "senders has 0, the destination"),
        (Incast, {"senders": [1, 1]}, "twice"),
        (Incast, {"senders": [1, 12]}, r"senders\[1\] = 12"),
        (Incast, {"rounds": 2}, "period_cycles is missing"),
        (Incast, {"period_cycles": 5}, "rounds = 1"),
        (Incast, {"rounds": 3, "period_cycles": 2**40}, "^period_cycles = .* the limit"),
        (Incast, {"rounds": 10**9, "period_cycles": 1}, "fewer senders or rounds"),
        (Multicast, {"source": 12}, "source = 12, but the nodes are 0 to 11"),
        (Multicast, {"destinations": [1]}, "the source"),
        (Multicast, {"destinations": [2, 2]}, "twice"),
        (Multicast, {"flits": 1, "bytes": 1}, "give one of them"),
        (Multicast, {"period_cycles": 5}, "rounds = 1"),
        (PoissonFlows, {"flows": None}, "flows is missing"),
        (PoissonFlows, {"duration_cycles": 5}, "give one of them"),
        (PoissonFlows, {"sizes": [[0, 0], [9, 1]]}, "ends at 1 percent"),
        (PoissonFlows, {"sizes": [[9, 0], [5, 100]]}, r"sizes\[1\]"),
        (PoissonFlows, {"flows": None, "duration_cycles": 1, "load": 1e-9}, "too short"),
        (PoissonFlows, {"flows": None, "duration_cycles": 2**40}, "lower duration_cycles"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(kind, settings, complaint):
    with pytest.raises(InputError, match=complaint):
        kind(**VALID[kind] | settings).messages(JOB)
