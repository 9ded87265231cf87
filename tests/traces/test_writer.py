import pytest

from nocsim import InputError
from nocsim.workload.collectives import collective
from nocsim.workload.graphs import MessageBuilder, MessageGraph
from nocsim.workload.graphs.graph import graph_columns
from nocsim.workload.traces import read_trace, write_trace

AWKWARD_IDS = ["=1+1", "007", "a b,c", "MAR1", "'é\"%20"]


def mixed(ids=None):
    builder = MessageBuilder()
    copies = builder.multicast(0, [1, 2], bytes=64, cycle=2**35)
    think = builder.compute(2, 30, after=copies[1])
    builder.send(2, 0, flits=3, after=think, after_sent=copies[0])
    builder.compute(1)
    return builder.build(ids)


def contents(graph):
    columns = {key: column.tolist() for key, column in graph_columns(graph).items()}
    return {key: sorted(x) if key.startswith("after") else x for key, x in columns.items()}


@pytest.mark.parametrize("name", ["t.csv", "t.h5"])
@pytest.mark.parametrize("ids", [None, [9, 7, 5, 3, 2**62], AWKWARD_IDS])
def test_a_graph_reads_back_equal(tmp_path, name, ids):
    write_trace(mixed(ids), tmp_path / name)
    assert read_trace(tmp_path / name) == mixed(ids)


@pytest.mark.parametrize("name", ["t.csv", "t.h5"])
def test_so_do_a_collective_and_a_multicast_with_one_id(write, name):
    typed = read_trace(write("typed.csv", "0,0,1 2,4,a,\n0,1,0,4,b,a\n"))
    for graph in (typed, collective("all_reduce", 6, 4096, "tree")):
        write_trace(graph, name)
        assert contents(read_trace(name)) == contents(graph)


def test_ids_stay_text_in_a_spreadsheet(tmp_path):
    write_trace(mixed(AWKWARD_IDS), tmp_path / "t.csv")
    header, *rows = (line.split(",") for line in (tmp_path / "t.csv").read_text().splitlines())
    assert all(row[header.index("id")].startswith("'") for row in rows)


def test_a_failure_leaves_the_old_file(write):
    path = write("t.csv", "old")
    with pytest.raises(InputError, match="same id"):
        write_trace(MessageGraph([0, 1], 2, flits=1, ids=[5, 5]), path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
    with pytest.raises(InputError, match="end the name with"):
        write_trace(mixed(), "t.txt")
