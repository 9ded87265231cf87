import pickle
from functools import partial

import numpy as np
import pytest

import nocsim as ns

pytestmark = pytest.mark.filterwarnings("error::nocsim.NocsimWarning")

PAIRS = [(0, 1, 0.1), (1, 2, 0.25), (2, 0, 0.5)]
WITH_HEADER = {
    "rows": "source,destination,load\n0,1,0.1\n1,2,0.25\n2,0,0.5\n",
    "commented": "# to from load\n1 0 0.1\n2 1 0.25\n0 2 0.5\n",
    "named nodes": "src,dst,load\nn0,n1,0.1\nn1,N2,0.25\nn2,n0,0.5\n",
    "saved": "\ufeffMy loads\r\n\r\nRate;To;From;Note\r\n0,1;1;0;a\r\n25%;2;1;\r\n5E-01;0;2;\r\n",
    "pandas": ",0,1,2\n0,0,0.1,0\n1,0,0,0.25\n2,0.5,0,0\n",
    "pandas, tabs": "\t0\t1\t2\n0\t0.0\t0.1\t0.0\n1\t0.0\t0.0\t0.25\n2\t0.5\t0.0\t0.0\n",
    "words, gaps": "src/dst,Node 2,Node 1,Node 0\nNode 0,,0.1,-\nNode 1,0.25,-,\nNode 2,-,,0.5\n",
    "destinations down": "dst\\src,0,1,2\n0,0,0,0.5\n1,0.1,0,0\n2,0,0.25,0\n",
    "a pivot table": "Loads, by day\nDestinations,0,1,2\n2,,0.25,\n1,0.1,,\n0,,,0.5\n",
    "commented labels": "# to\\from 0 1 2\n0 0 0 0.5\n1 0.1 0 0\n2 0 0.25 0\n",
    "words across": "n0,n1,n2\n0,0.1,0\n0,0,0.25\n0.5,0,0\n",
    "no corner": "n0 n1 n2\nn0 0 0.1 0\nn1 0 0 0.25\nn2 0.5 0 0\n",
}
WITHOUT = [
    *(("pairs", "0,1,0.1\n1,2,0.25\n2,0,0.5\n".replace(",", mark)) for mark in ",;\t |"),
    *(("square", "0,0.1,0\n0,0,0.25\n0.5,0,0\n".replace(",", mark)) for mark in ",;\t |"),
    ("square", "Loads on 3 nodes\n0 0.1 0\n0 0 0.25\n0.5 0 0\n"),
    ("square", "% from MATLAB\n0,0.1,0,\n0,0,0.25,\n0.5,0,0,\n"),
    ("square", "Loads,,\n,,\n,0.1,\n,,0.25\n,,\n0.5,,\n"),
    ("square", "0,1,2\n0,0.1,0\n0,0,0.25\n0.5,0,0\n"),
    ("square", " 0 1 2\n0 0 0.1 0\n1 0 0 0.25\n2 0.5 0 0\n"),
    ("square", "n0,0,0.1,0\nn1,0,0,0.25\nn2,0.5,0,0\n"),
    ("pairs", "% src dst rate\n0 1 0.1\n1 2 0.25\n2 0 0.5\n"),
]


def read(path, format=None):
    return sorted(tuple(row.values()) for row in ns.read_pairs(path, format))


@pytest.mark.parametrize("form", WITH_HEADER)
def test_a_header_tells_the_format(write, form):
    assert read(write("m.csv", WITH_HEADER[form])) == PAIRS


@pytest.mark.parametrize(("format", "text"), WITHOUT)
def test_without_a_header_the_format_is_named_and_never_guessed(write, refusal, format, text):
    assert read(path := write("m.csv", text), format) == PAIRS
    assert f'format = "{format}"' in refusal(read, path)


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        (",,0.1,\n,,,\n0.3,,,0.2\n,,0.4,\n", [(0, 2, 0.1), (2, 0, 0.3), (2, 3, 0.2), (3, 2, 0.4)]),
        ("\t\t\n\t\t0.1\n\t0.2\t\n", [(1, 2, 0.1), (2, 1, 0.2)]),
        (",0.1,\n0.2,,\n,,\n", [(0, 1, 0.1), (1, 0, 0.2)]),
        ("0 0 1 0\n0 0 0 2\n0 0 0 0\n0 0 3 0\n", [(0, 2, 1), (1, 3, 2), (3, 2, 3)]),
        ("0,1\n2,0\n", [(0, 1, 1), (1, 0, 2)]),
    ],
)
def test_a_square_keeps_its_nodes_numbers(write, text, pairs):
    assert read(write("m.csv", text), "square") == pairs


@pytest.mark.parametrize(
    ("format", "text", "complaint"),
    [
        (None, "src,dst,load\n0,1,much\n", "line 2: load = much"),
        (None, "src,dst,load\n0,-1,0.1\n", "line 2: destination = -1"),
        (None, "src,dst,load\n0,1,0.1\n1,0\n", "line 3: load is missing"),
        (None, "src,dst,load\n0,1,0.1\n0,1,0.2\n", "line 3: 0 to 1 is also on line 2"),
        (None, "src,dst,load\n0,1,0,1\n", "line 2: '1' is in no known column"),
        (None, "src;dst;load\n1.000;0;0,1\n", "line 2: source = 1.000 may or may not be"),
        (None, "src,dst,GB/s\n0,1,5\n", "line 1: the column 'GB/s' is not understood"),
        (None, "src,dst,load\ncpu0,mem0,1\n", "line 2: nothing says which nodes 'cpu0' and"),
        (None, ",mem0,mem1\ncpu0,1,2\ncpu1,3,4\n", "line 2: nothing says which nodes 'mem0' and"),
        (None, b"src,dst,load\n\xe40,\xf61,1\n", "line 2: source has letters in an unknown"),
        (None, ",n0,n00\nn0,1,2\n", "line 1: two columns have the same label"),
        (None, ",0,1\n0,1,2\n0,3,4\n", "line 3: node 0 is also on line 2"),
        (None, ",0,1\n0,1\n1,3,4\n", "line 2: it has 1 loads, but a square of 2 nodes"),
        ("square", ",1,2\n1,,3\n2,3,\n", "line 1: it may be labels, or loads"),
        (None, "O,1,2\n0,1,3\n", "line 1: it may be labels, or loads"),
        ("square", ",cpu,gpu\ncpu,.1,.2\ngpu,.3,.4\n", "line 1: a column's label = cpu"),
        ("square", "0,0.1,0,0.2\n0.1,0,0,0.3\n", "line 1: it has 4 loads, but a square of 2"),
        ("square", "0,1,0.1\n" * 9, "line 5: it has 3 loads"),
        ("square", "Loads\n,,\n,,0.1\n,0.2,\n", "line 2: the square has 3 columns, but it is not"),
        ("square", "0,0\n0,0\n", "it has no load"),
    ],
)
def test_mistakes_are_named(write, refusal, format, text, complaint):
    assert refusal(partial(read, format=format), write("m.csv", text)).startswith(complaint)


def test_an_unknown_column_is_reported(write):
    with pytest.warns(ns.NocsimWarning, match="line 1: left out, as it is not known: 'burst'"):
        assert read(write("m.csv", "src,dst,burst,load\n0,1,9,0.1\n")) == PAIRS[:1]


def test_every_way_to_give_pairs_makes_the_same_matrix():
    tables = [dict(zip(("source", "destination", "load"), row, strict=True)) for row in PAIRS]
    models = [ns.Pair(**table) for table in tables]
    ways = [tables, models, np.array(PAIRS), iter(PAIRS), [("0", 1.0, 0.1), tables[1], models[2]]]
    matrix = ns.Matrix(pairs=PAIRS)
    assert {ns.Matrix(pairs=way) for way in ways} == {matrix, pickle.loads(pickle.dumps(matrix))}
    assert matrix == ns.Matrix(loads=[[0, 0.1, 0], [0, 0, 0.25], [0.5, 0, 0]])
    assert matrix != ns.Matrix(pairs=[(0, 2, 0.1), *PAIRS[1:]])
    assert list(matrix.pairs) == models
    assert matrix.to_dict()["pairs"] == [list(row) for row in PAIRS]


def test_pairs_with_other_keys_are_written_whole():
    rows = [[0, 1, 0.5], {"source": 1, "destination": 0, "on_cycle": 0, "off_cycle": 2**40}]
    assert repr(ns.Matrix(pairs=rows).to_dict()["pairs"]) == repr(rows)


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ((0.5, 1, 0.1), r"pairs\[1\].source = 0.5"),
        ((0, True, 0.1), r"pairs\[1\].destination = True"),
        ((0, 2**31, 0.1), r"pairs\[1\].destination = 2147483648"),
        ((0, 1, -1), r"pairs\[1\].load = -1"),
        ((0, 1, float("nan")), r"pairs\[1\].load = nan"),
        ((0, 1), r"pairs\[1\] = \(0, 1\)"),
        ({"source": 0}, r"pairs\[1\].destination is missing"),
        ({"source": 0, "destination": 1, "lod": None}, r"pairs\[1\].lod is not a known key"),
        ({"source": 0, "destination": 1, "load": 1, "packets_per_cycle": 1}, "the same thing"),
    ],
)
def test_a_bad_pair_is_refused_by_its_place(row, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        ns.Matrix(pairs=[(0, 1, 0.1), row])


def test_a_matrix_makes_no_model_for_each_cell(write, monkeypatch):
    made = []
    monkeypatch.setattr(ns.Pair, "_expand", lambda fields: made.append(1) or fields)
    write("m.csv", "\n".join([",".join(["0.001"] * 64)] * 64))
    settings = {"traffic.kind": "matrix", "traffic.file": "m.csv", "traffic.format": "square"}
    scenario = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=ns.Uniform(load=0.1))
    scenario = scenario.with_settings(settings).with_load(0.2)
    assert ns.Scenario.from_dict(scenario.to_dict()) == scenario
    assert len(scenario.traffic[0].pairs) == 64 * 64
    assert 0 < len(made) < 20
