import pytest

import nocsim as ns
from nocsim.io import read_scenario, to_toml

pytestmark = pytest.mark.filterwarnings("error::nocsim.NocsimWarning")

TRAFFIC = '[[traffic]]\nkind = "uniform"\nload = 0.1\n'
MESH = f'[topology]\nkind = "mesh"\nshape = [4, 2]\n{TRAFFIC}'


def graph_scenario(settings):
    return f"[topology]\n{settings}\n{TRAFFIC}"


@pytest.mark.parametrize("name", ["mesh.toml", "MESH.TOML", "mesh", "mesh.cfg"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_scenario_is_known_by_suffix_or_content(write, name, encoding):
    scenario = read_scenario(write(name, MESH.replace("\n", "\r\n").encode(encoding)))
    assert scenario == ns.Scenario(topology=ns.Mesh(shape=(4, 2)), traffic=[ns.Uniform(load=0.1)])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (" \n", "it is empty"),
        (b"\x89HDF\r\n\x1a\n\0\0\0", "it is not a text file"),
        (MESH.replace('"mesh"', "mesh"), "line 2: 'kind = mesh' is not valid TOML"),
        (MESH + "name = [", "line 7: 'name = [' is not valid TOML"),
        ("a = " + "[" * 5000, "it nests over 64 deep"),
        (MESH + "[router]\nvcs = 0", "router.vcs = 0, but"),
        (MESH + "[router]\nvc = 2", "router.vc is not a known key; did you mean vcs?"),
        ((MESH + 'name = "vidéo"').encode("cp1252"), "a key or value has letters in an unknown"),
        (TRAFFIC, "topology is missing"),
        (graph_scenario('kind = "anynet"'), "topology.file is missing"),
        (graph_scenario('kind = "graph"\nfile = 3'), "topology.file = 3, but it should be a path"),
        (graph_scenario('kind = "graph"\nfile = "x"'), "topology.file: x: there is no such file"),
        (graph_scenario('die = { kind = "graph", file = "x" }'), "topology.die.file: x: there"),
        (graph_scenario('kind = "graph"\nfile = "pair"\nedges = []'), "topology.edges is also"),
        (graph_scenario('kind = "graph"\nfile = "pair"\nlink = 3'), "topology.link = 3, but"),
    ],
)
def test_a_bad_file_gets_one_line(write, refusal, content, expected):
    write("pair", "0,1,2")
    assert refusal(read_scenario, write("bad.toml", content)).startswith(expected)


def test_a_path_that_is_no_file(tmp_path, refusal):
    assert refusal(read_scenario, tmp_path / "gone.toml").startswith("there is no such file")
    assert refusal(read_scenario, tmp_path).startswith("it is a folder")


def test_a_graph_file_beside_the_scenario_changes_only_latencies(write):
    write("study/links.csv", "0,1\n1,2,7\n")
    link = "link = { latency_cycles = 2, flits_per_cycle = 0.5 }"
    path = write("study/a.toml", graph_scenario(f'kind = "graph"\nfile = "links.csv"\n{link}'))
    slow = ns.Edge(routers=(1, 2), link=ns.Link(latency_cycles=7, flits_per_cycle=0.5))
    assert read_scenario(path).topology == ns.Graph(
        edges=[(0, 1), slow], link=ns.Link(latency_cycles=2, flits_per_cycle=0.5)
    )


def test_an_anynet_becomes_a_graph(write):
    write("net", "router 0 node 0 node 1 router 1\nrouter 1 node 2")
    path = write("a.toml", graph_scenario('kind = "anynet"\nfile = "net"'))
    assert read_scenario(path).topology == ns.Graph(edges=[(0, 1)], nodes=(0, 0, 1))


@pytest.mark.parametrize(
    "topology",
    [
        ns.Torus(shape=(3, 4, 5), link=ns.Link(latency_cycles=2, buffer_flits=9)),
        ns.FatTree(arity=4, levels=3),
        ns.Graph(edges=[], nodes=[0] * 200, node_links={7: ns.Link(flits_per_cycle=1e-5)}),
        ns.Graph(edges=[(0, 1), ns.Edge(routers=(1, 2), reverse_link=ns.Link(latency_cycles=3))]),
    ],
)
def test_a_written_scenario_reads_back_equal(write, topology):
    bursts = ns.Bursts(on_cycles=1 / 0.075, off_cycles=40)
    traffic = [
        ns.Hotspot(name='"é" [1, 2]', load=0.1, destinations=(0, 1), weights=(1e-7, 1e17)),
        ns.Uniform(load=0.01, bursts=bursts),
    ]
    scenario = ns.Scenario(seed=2**62, topology=topology, traffic=traffic)
    assert read_scenario(write("copy", to_toml(scenario))) == scenario


def test_an_edge_takes_one_line():
    graph = ns.Graph(edges=[(0, 1), (1, 2)], nodes=(0, 2))
    text = to_toml(ns.Scenario(topology=graph, traffic=[ns.Uniform(load=0.1)]))
    assert "edges = [\n    [0, 1],\n    [1, 2],\n]\nnodes = [0, 2]\n" in text
