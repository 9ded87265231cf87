import gzip
import sys
from graphlib import TopologicalSorter

import pytest

from nocsim.workload.traces import read_trace
from nocsim.workload.traces.chakra.schema import message_classes
from tests.traces.samples import chakra, node

pytest.importorskip("google.protobuf")

SEND = node(1, "send", comm_dst=1, comm_size=64)
RECEIVE = node(1, "receive", comm_src=0, comm_size=64)
ALL_REDUCE = node(1, "collective", comm_type=0, comm_size=4096)


@pytest.fixture
def trace(write):
    def trace(*ranks):
        for rank, nodes in enumerate(ranks):
            write(f"job/step.{rank}.et", chakra(nodes))
        return "job/step"

    return trace


def ends(graph):
    """When each row is complete, if a message takes a cycle a byte and leaves at once."""
    waits, starts, done = {row: [] for row in range(len(graph))}, {}, {}
    for times, pairs in ((done, graph.after), (starts, graph.after_sent)):
        for row, earlier in pairs.tolist():
            waits[row].append((times, earlier))
    for row in TopologicalSorter({r: [e for _, e in w] for r, w in waits.items()}).static_order():
        starts[row] = max((times[earlier] for times, earlier in waits[row]), default=0)
        done[row] = starts[row] + int(graph.bytes[row]) + int(graph.delay_cycles[row])
    return {str(graph.ids[row]): cycle for row, cycle in done.items()}


def test_a_prefix_a_file_and_a_folder_name_the_same_trace(trace, write):
    graph = read_trace(trace([SEND], [RECEIVE]))
    for rank, only in enumerate([SEND, RECEIVE]):
        write(f"packed/step.{rank}.et.gz", gzip.compress(chakra([only])))
    assert all(read_trace(path) == graph for path in ("job", "job/step.1.et", "packed/step"))


def test_a_receive_waits_for_its_send_and_the_sender_does_not(trace):
    sender = [
        node(0, "compute", microseconds=3),
        node(1, "send", [0], comm_dst=1, comm_size=100, comm_tag=7),
        node(2, "send", [1], comm_dst=1, comm_size=10),
        node(3, "compute", control=[2, 99], microseconds=1),
    ]
    receiver = [RECEIVE, node(2, "receive", comm_src=0, comm_tag=7)]
    done = ends(read_trace(trace(sender, receiver), clock_ghz=2))
    assert [done[f"rank1/node{id}"] for id in (1, 2)] == [6010, 6100]
    assert done["rank0/node3"] == 8000


def test_compute_takes_turns_in_the_order_of_readiness_on_each_processor(trace):
    nodes = [
        RECEIVE,
        node(2, "compute", [1], microseconds=1),
        node(3, "compute", microseconds=2),
        node(4, "compute", microseconds=5, is_cpu_op=True),
    ]
    done = ends(read_trace(trace([SEND], nodes)))
    assert [done[f"rank1/node{id}"] for id in (2, 3, 4)] == [3000, 2000, 5000]


@pytest.mark.parametrize(
    ("kind", "sent"), [(0, 6 * 4096), (2, 12 * 4096), (6, 3 * 4096), (7, 3 * 4096)]
)
def test_comm_size_is_the_input_of_a_rank(trace, kind, sent):
    nodes = [node(1, "collective", comm_type=kind, comm_size=4096)]
    assert read_trace(trace(*[nodes] * 4)).bytes.sum() == sent


def test_a_process_group_keeps_to_itself_and_holds_back_what_follows(trace):
    def rank(group):
        call = node(1, "collective", comm_type=0, comm_size=200, pg_name=group)
        return [call, node(2, "compute", [1], microseconds=1)]

    graph = read_trace(trace(rank(b"1"), rank(b"2"), rank(b"1"), rank(b"2")))
    assert (abs(graph.source - graph.destination)[graph.bytes > 0] == 2).all()
    assert ends(graph)["rank3/node2"] == 1200


def test_the_algorithm_can_be_chosen(trace, refusal):
    path = trace(*[[ALL_REDUCE]] * 4)
    graph = read_trace(path, algorithms={"all_reduce": "halving_doubling"})
    assert (graph.bytes > 0).sum() == 16
    idle = {"broadcast": "tree"}
    assert "has only all_reduce" in refusal(lambda path: read_trace(path, algorithms=idle), path)


@pytest.mark.parametrize(
    ("ranks", "complaint"),
    [
        ([[], [RECEIVE]], "rank 1 node 1 receives from rank 0 with tag 0, but there is no send"),
        ([[SEND], []], "rank 0 node 1 sends to rank 1 with tag 0, but there is no receive"),
        ([[SEND]], "rank 0 node 1 has comm_dst = 1"),
        ([[ALL_REDUCE], []], "rank 0 node 1 is a collective that rank 1 does not join"),
        ([[node(1, "compute", [5])]], "step.0.et: rank 0 node 1 waits for node 5"),
        ([[node(1, "compute", [2]), node(2, "compute", [1])]], "form a cycle: node"),
        ([[SEND[:-3]]], "step.0.et: the record at byte 8 is cut short"),
        ([[], [], []], "step.2.et is rank 2, but the nodes are 0 to 1"),
        (
            [
                [node(1, "receive", comm_src=r), node(2, "send", [1], comm_dst=r, comm_size=8)]
                for r in (1, 0)
            ],
            "form a cycle: delay rank0/node1 waits for message rank1/node2",
        ),
    ],
)
def test_mistakes_are_named(trace, refusal, ranks, complaint):
    assert complaint in refusal(lambda path: read_trace(path, nodes=2), trace(*ranks))


def test_a_missing_rank_is_named(write, refusal):
    assert "step.0.et is missing" in refusal(read_trace, write("step.1.et", chakra([])))


def test_without_protobuf_it_says_what_to_install(trace, refusal, monkeypatch):
    message_classes.cache_clear()
    monkeypatch.setitem(sys.modules, "google.protobuf", None)
    assert "nocsim[chakra]" in refusal(read_trace, trace([SEND], [RECEIVE]))


@pytest.mark.parametrize(
    ("name", "mebibytes"), [("all_reduce", 6), ("all_to_all", 3), ("custom_allreduce", 14)]
)
def test_the_samples_of_astra_sim_load(shared, name, mebibytes):
    assert read_trace(shared / "data/chakra" / name).bytes.sum() == mebibytes * 2**20
