import gzip
import json
import random
import sys
from graphlib import TopologicalSorter

import pytest

from nocsim import NocsimWarning
from nocsim.workload.traces import read_trace
from nocsim.workload.traces.chakra import records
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
        ([[SEND, SEND]], "two nodes have the id 1"),
        ([[b"\x80\x80\x80\x80\x20"]], "at byte 8 declares 8,589,934,592 bytes, but the limit is"),
        ([[b"\x80"]], "the record at byte 8 is cut short"),
        ([[node(1, "compute", num_ops=8, tensor_size=8)]], "give the trace accelerator = { tflops"),
        ([[node(1, "metadata", inputs=b"['[{\"pg_name\": 1}]']")]], "a list of ranks"),
        ([[node(1, "collective", involved_dim=[False])]], "give the dimensions in phases.shape"),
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


H100 = {"tflops": 1000, "memory_gbytes_per_s": 2000}


def test_a_roofline_takes_the_longer_of_arithmetic_and_memory(trace):
    nodes = [
        node(1, "compute", num_ops=3 * 10**9, tensor_size=2000),
        node(2, "compute", [1], microseconds=50, num_ops=10, tensor_size=10**6),
        node(3, "compute", [2], microseconds=1, num_ops=10**12, is_cpu_op=True),
    ]
    done = ends(read_trace(trace(nodes), accelerator=H100, clock_ghz=2))
    assert list(done.values()) == [6000, 7000, 9000]


def test_a_free_processor_takes_the_lowest_id_that_is_ready(trace):
    nodes = [node(1, "compute", microseconds=1), node(2, "compute", [1], microseconds=2)]
    done = ends(read_trace(trace([*nodes, node(3, "compute", microseconds=4)])))
    assert list(done.values()) == [1000, 3000, 7000]


@pytest.mark.parametrize(("shared_by", "last"), [(None, 150), (2, 300), (4, 600)])
def test_ranks_take_turns_at_a_shared_memory(trace, shared_by, last):
    memory = {"gbytes_per_s": 10, "latency_ns": 50, "shared_by": shared_by}
    path = trace(*[[node(1, kind, tensor_size=1000)] for kind in ("load", "store") * 2])
    assert max(ends(read_trace(path, remote_memory=memory)).values()) == last


@pytest.mark.parametrize(("blocking", "last"), [(False, 1000), (True, 1000 + 64 + 200)])
def test_a_blocking_rank_transfers_one_thing_at_a_time(trace, blocking, last):
    calls = [node(id, "collective", comm_type=0, comm_size=n) for id, n in ((2, 1000), (3, 200))]
    graph = read_trace(trace([SEND, *calls], [RECEIVE, *calls]), blocking=blocking)
    assert ends(graph)["rank0/node1"] == 64
    assert max(ends(graph).values()) == last


def test_collectives_in_conflicting_orders_are_refused(trace, refusal):
    def rank(*groups):
        call = {"comm_type": 0, "comm_size": 8}
        return [node(n, "collective", [0] * n, pg_name=x, **call) for n, x in enumerate(groups)]

    path = trace(rank(b"1", b"2"), rank(b"2", b"1"))
    assert "wait for each other" in refusal(lambda x: read_trace(x, blocking=True), path)


def pairs(graph):
    sent = graph.bytes > 0
    return set(zip(graph.source[sent].tolist(), graph.destination[sent].tolist(), strict=True))


@pytest.mark.parametrize("naming", [{"pg_name": b"7"}, {"comm_group": 7}])
def test_a_group_file_gives_the_ranks_and_their_ring(trace, write, refusal, naming):
    call = [node(1, "collective", comm_type=0, comm_size=64, **naming)]
    path = trace(call, call, [], call)
    write("job/step.json", json.dumps({"7": [3, 1, 0]}))
    assert pairs(read_trace(path, comm_groups="step.json")) == {(3, 1), (1, 0), (0, 3)}
    with pytest.warns(NocsimWarning, match='give comm_groups = "step.json"'):
        assert pairs(read_trace(path)) == {(0, 1), (1, 3), (3, 0)}
    for groups, complaint in [
        ({"7": [0, 1, 2, 3]}, "rank 2 does not join"),
        ({"7": [0, 1]}, "rank 3 node 1 is in group 7; add its rank"),
        ({"7": [0, 1, 3, 4]}, "ranks from 0 to 3"),
        ({"8": [0]}, "add it to comm_groups"),
    ]:
        assert complaint in refusal(lambda x, g=groups: read_trace(x, comm_groups=g), path)


@pytest.mark.parametrize(("involved", "apart"), [([True, False], {1, 2}), ([False, True], {3})])
def test_involved_dim_keeps_a_collective_to_rows(trace, involved, apart):
    call = [node(1, "collective", comm_type=0, comm_size=60, involved_dim=involved)]
    found = pairs(read_trace(trace(*[call] * 6), phases={"shape": [3, 2]}))
    assert len(found) == 6
    assert {abs(a - b) for a, b in found} == apart


def test_a_host_call_is_cpu_time_and_a_call_stack_gives_way(trace):
    nodes = [
        node(1, "collective", control=[2], microseconds=2, is_cpu_op=True),
        node(2, "collective", [1], microseconds=99, comm_type=0, comm_size=100),
    ]
    with pytest.warns(NocsimWarning, match="only data ones hold"):
        assert max(ends(read_trace(trace(nodes, nodes))).values()) == 2100


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        (
            "record_param_comms",
            "[[[4, 5, 0, 8, 4, 'cuda:0']], 7, ['5', 'x'], {peer}, '{call}', []]",
        ),
        ("nccl:{call} 0{arrow}{peer}", "[]"),
        ("c10d::{call}{mark}", "[[[4, 5, 0, 8, 4, 'cuda:0']], '<Object>', {peer}, 0]"),
    ],
)
def test_a_converted_send_finds_its_peer_in_the_declared_group(trace, name, inputs):
    def rank(kind, **words):
        groups = json.dumps([{"pg_name": "5", "ranks": [1, 2, 3], "group_size": 3}])
        said = {"name": name.format(**words).encode(), "inputs": inputs.format(**words).encode()}
        return [
            node(1, "metadata", inputs=str([groups]).encode()),
            node(2, "compute", [1], is_cpu_op=True, **said),
            node(3, kind, [2], control=[2], comm_size=32, pg_name=b"5"),
        ]

    sender = rank("send", call="send", arrow="->", mark="", peer=2)
    receiver = rank("receive", call="recv", arrow="<-", mark="_", peer=0)
    assert pairs(read_trace(trace([], sender, [], receiver))) == {(1, 3)}


def test_a_send_without_a_peer_needs_a_group_of_two(trace, refusal):
    ranks = [[node(1, kind, comm_size=8)] for kind in ("receive", "send")]
    assert pairs(read_trace(trace(*ranks))) == {(1, 0)}
    assert "inputs do not name the other rank" in refusal(read_trace, trace(*ranks, []))


@pytest.mark.parametrize(
    ("nodes", "options", "warning"),
    [
        ([node(1, "compute", tid=1, comm_priority=2)], {}, "here: comm_priority, tid$"),
        ([node(1, 12)], {}, r"node types \[12\]"),
        ([node(1, "load", tensor_size=8)], {}, "give remote_memory"),
        ([node(1, "compute", microseconds=1)], {"accelerator": H100}, "recorded durations"),
        (
            [node(1, "compute", microseconds=1, num_ops=1), node(2, "compute", num_ops=1)],
            {},
            "1 no",
        ),
        ([ALL_REDUCE], {}, "send nothing"),
    ],
)
def test_what_is_left_out_is_said(trace, nodes, options, warning):
    with pytest.warns(NocsimWarning, match=warning):
        read_trace(trace(nodes), **options)


def test_a_file_that_unpacks_to_too_much_is_refused(write, refusal, monkeypatch):
    monkeypatch.setattr(records, "MOST_UNPACKED_BYTES", 2**14)
    padded = (node(id, "compute", name=bytes(2**10)) for id in range(20))
    path = write("bomb.0.et.gz", gzip.compress(chakra(padded), 6))
    assert "it unpacks to over 16,384 bytes" in refusal(read_trace, path)


@pytest.mark.parametrize("seed", range(20))
def test_a_random_trace_reads_back_as_it_was_written(trace, seed):
    """Each rank is one chain, so when a node ends follows from those before it."""
    chance, ranks, clock, expected = random.Random(seed), [[] for _ in range(3)], [0] * 3, {}

    def add(rank, kind, end, **keys):
        id = len(ranks[rank])
        waits = {chance.choice(["after", "control"]): [id - 1] * (id > 0)}
        ranks[rank].append(node(id, kind, **waits, **keys))
        clock[rank] = expected[f"rank{rank}/node{id}"] = end

    for tag in range(30):
        (a, b), size = chance.sample(range(3), 2), chance.randrange(1, 5000)
        if chance.random() < 0.5:
            add(a, "compute", clock[a] + size, num_ops=size * 10**6, tensor_size=size)
        else:
            add(a, "send", clock[a] + size, comm_dst=b, comm_size=size, comm_tag=tag % 2)
            add(b, "receive", max(clock[a], clock[b]), comm_src=a, comm_tag=tag % 2)
    path = trace(*(chance.sample(nodes, len(nodes)) for nodes in ranks))
    assert ends(read_trace(path, accelerator=H100, blocking=True)) == expected


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"comm_groups": {"1": [0]}}, "comm_groups has no effect"),
        ({"phases": {"shape": [2]}, "algorithms": {"all_reduce": "ring"}}, "phases does not"),
    ],
)
def test_settings_that_a_collective_passes_by_are_named(trace, settings, warning):
    call = [node(1, "collective", comm_type=0, comm_size=64)]
    with pytest.warns(NocsimWarning, match=warning):
        assert pairs(read_trace(trace(call, call), **settings)) == {(0, 1), (1, 0)}
