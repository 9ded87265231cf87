"""A `file` as a setting: in `with_settings`, after `--set`, and in a sweep."""

import pytest

import nocsim as ns
from nocsim.experiments.sweeps.grid import Grid
from nocsim.ui.cli.inputs import parse_settings

pytestmark = pytest.mark.filterwarnings("error::nocsim.NocsimWarning")

PLAIN = ns.Scenario(topology=ns.Mesh(shape=(2,)), traffic=ns.Uniform(load=0.1))
TOML = """
topology = { kind = "graph", file = "line", nodes = [0, 0, 1], link = { latency_ns = 2 } }
traffic = [{ kind = "matrix", file = "loads", format = "square" }]
"""


@pytest.fixture
def study(write):
    write("study/line", "0,1\n")
    write("study/loads", "0,1,0.5\n1,0,0.25\n2,0,0.125\n")
    return ns.read_scenario(write("study/a.toml", TOML))


@pytest.mark.parametrize(
    ("part", "before", "text", "after"),
    [
        ("topology", ns.Graph(edges=[], nodes=[0, 0]), "0,1\n", ns.Graph(edges=[(0, 1)])),
        ("routing", ns.Table(rows=[(1, 0, 0)]), "0,1,1\n", ns.Table(rows=[(0, 1, 1)])),
        (
            "traffic",
            ns.Matrix(pairs=[(1, 0, 0.5)], packet_flits=2),
            "src,dst,load\n0,1,0.1\n",
            ns.Matrix(pairs=[(0, 1, 0.1)], packet_flits=2),
        ),
        (
            "traffic",
            ns.PoissonFlows(load=0.1, flows=9, sizes=[(1, 100)]),
            "64 100\n",
            ns.PoissonFlows(load=0.1, flows=9, sizes=[(64, 100)]),
        ),
    ],
)
def test_a_file_takes_the_place_of_what_was_listed(write, part, before, text, after):
    changed = PLAIN.replace(**{part: before}).with_settings({f"{part}.file": write("new", text)})
    assert changed == PLAIN.replace(**{part: after})
    assert hash(changed.traffic) == hash(PLAIN.replace(**{part: after}).traffic)


def test_a_set_file_gives_what_an_edited_scenario_would(write, study):
    write("ring", "0,1\n1,2,3\n")
    write("other", "0,0.5\n0.25,0\n")
    edited = write("b.toml", TOML.replace('"line"', '"ring"').replace('"loads"', '"other"'))
    changes = parse_settings(["topology.file=ring", "traffic.file=other"])
    assert study.with_settings({"traffic.start_cycle": 0}).with_settings(changes) == (
        ns.read_scenario(edited)
    )


def test_a_new_format_reads_the_same_file_again(study):
    (matrix,) = study.with_settings({"traffic.format": "pairs"}).traffic
    assert matrix == ns.Matrix(pairs=[(0, 1, 0.5), (1, 0, 0.25), (2, 0, 0.125)])


def test_a_sweep_varies_files(write, study):
    files = [write(f"m{x}", f"0,{x}\n0,0\n") for x in (0.5, 0.25)]
    grid = Grid(study, None, 1, {"traffic.file": files})
    assert [x.scenario.traffic[0].load for x in grid.combinations] == [0.5, 0.25]


def test_a_file_comes_with_a_new_kind(write):
    changes = {"topology.file": write("links", "0,1\n"), "topology.kind": "graph"}
    assert PLAIN.with_settings(changes).topology == ns.Graph(edges=[(0, 1)])


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"topology.file": "m"}, 'set topology.kind to "graph"'),
        ({"traffic.file": "m"}, r"traffic\[0\].file is not for kind = 'uniform'"),
        ({"traffic.kind": "matrix", "traffic.format": "pairs"}, "file is missing"),
        ({"traffic": {"kind": "matrix", "file": "m", "format": "pair"}}, "did you mean pairs"),
        (
            {"traffic.pairs": [[0, 1, 1]], "traffic.file": "m", "traffic.kind": "matrix"},
            "pairs is also given",
        ),
    ],
)
def test_a_file_that_cannot_act_is_refused(write, changes, complaint):
    write("m", "src,dst,load\n0,1,0.1\n")
    with pytest.raises(ns.InputError, match=complaint):
        PLAIN.with_settings(changes)


@pytest.mark.parametrize("table", ["traffic.0", "traffic[0]"])
def test_a_table_does_not_replace_the_file_that_is_set_with_it(table):
    settings = {table: {"kind": "trace", "file": "a.csv"}, "traffic.0.file": "b.csv"}
    assert str(PLAIN.with_settings(settings).traffic[0].file).endswith("b.csv")
