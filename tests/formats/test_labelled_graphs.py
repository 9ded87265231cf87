"""Graphs from networkx, GraphML and DOT."""

import random
import subprocess
import sys
from collections import Counter
from functools import partial

import networkx as nx
import numpy as np
import pytest

import nocsim as ns
from nocsim.base.limits import MAX_DOT_CHARACTERS
from nocsim.ui.cli import invoke

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

LATENCY = '<key id="l" for="{}" attr.name="latency_cycles"><default>3</default></key>'


def channels(graph):
    """Each direction of each link, by its routers' names and its latency."""
    blueprint = graph.blueprint()
    return Counter(
        (graph.router_name(a), graph.router_name(b), blueprint.links[link].link.latency_cycles)
        for (a, b), link in zip(*blueprint.channels(), strict=True)
    )


def links(text):
    """The channels of words such as a-b, or a>b:3 for one way and three cycles."""
    found = Counter()
    for word in text.split():
        (start, sign, end), cycles = word[:3], int(word[4:] or 1)
        found.update([(start, end, cycles), (end, start, cycles)][: 1 + (sign == "-")])
    return found


def graphml(body, keys="", default="undirected"):
    return (
        '<?xml version="1.0"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'{keys}<graph edgedefault="{default}">{body}</graph></graphml>'
    )


def vertices(names):
    return "".join(f'<node id="{name}"/>' for name in names)


def test_a_networkx_graph_is_a_topology():
    """A router of the Petersen graph has 3 others at one hop and 6 at two."""
    scenario = ns.Scenario(topology=nx.petersen_graph(), traffic=ns.Uniform(load=0.1))
    assert scenario.topology == ns.Graph.from_networkx(nx.petersen_graph())
    assert ns.check(scenario).zero_load_latency == 5 * (1 + (3 + 2 * 6) / 10) + 4 + 1
    assert ns.Package(die=nx.cycle_graph(3), grid=(2,)).size().routers == 6


def test_the_labels_0_to_n_keep_their_numbers_and_others_their_order():
    for label in (int, str, np.int64):
        graph = ns.Graph.from_networkx(nx.Graph([(label(2), label(0)), (label(2), label(1))]))
        assert ([edge.routers for edge in graph.edges], graph.names) == ([(2, 0), (2, 1)], None)
    graph = ns.Graph.from_networkx(nx.Graph([(3, (0, 1)), (3, frozenset()), (3, "3")]))
    assert graph.names == ("3", "(0, 1)", "frozenset()", "3")
    assert [edge.routers for edge in graph.edges] == [(0, 1), (0, 2), (0, 3)]


def test_a_last_vertex_without_edges_is_not_lost():
    graph = nx.path_graph(2)
    graph.add_node(2)
    with pytest.raises(ns.InputError, match="not connected"):
        ns.check(ns.Scenario(topology=graph, traffic=ns.Uniform(load=0.1)))


def test_opposite_arcs_are_one_link_with_a_latency_each_way():
    arcs = [("a", "b", {"latency_cycles": 4}), ("b", "a"), ("a", "b"), ("b", "c")]
    graph = ns.Graph.from_networkx(nx.MultiDiGraph(arcs))
    assert (len(graph.edges), channels(graph)) == (3, links("a>b:4 b>a a>b b>c"))
    both_ways = ns.Graph.from_networkx(nx.MultiDiGraph(arcs), one_way=False)
    assert channels(both_ways) == links("a>b:4 b>a a-b b-c")


def test_attributes_change_only_their_own_part_of_the_link():
    graph = nx.Graph([(0, 1, {"latency_ns": 2.5}), (1, 2, {"GBytes_per_s": "64"}), (2, 0)])
    graph.add_nodes_from([(0, {"nodes": 2}), (1, {"nodes": 0})])
    found = ns.Graph.from_networkx(graph, link=ns.Link(latency_cycles=7, flits_per_cycle=0.5))
    assert {edge.routers: edge.link for edge in found.edges} == {
        (0, 1): ns.Link(latency_ns=2.5, flits_per_cycle=0.5),
        (1, 2): ns.Link(latency_cycles=7, gbytes_per_s=64),
        (0, 2): None,
    }
    assert found.nodes == (0, 0, 2)


@pytest.mark.parametrize(
    "place",
    [
        lambda x, y: {"pos": np.array([x, y])},
        lambda x, y: {"pos": f"{x},{y}!"},
        lambda x, y: {"x": x, "y": y},
        lambda x, y: {"Longitude": x, "Latitude": y},
    ],
)
def test_a_grid_in_any_unit_is_drawn_like_a_mesh(place):
    grid = nx.grid_2d_graph(5, 3)
    grid.add_nodes_from([((x, y), place(72 * x - 9, 72 * y)) for x, y in grid])
    assert np.allclose(ns.Graph.from_networkx(grid).build().position, list(grid))


def test_what_has_no_counterpart_is_listed_and_not_guessed():
    graph = nx.Graph([(0, 1, {"weight": 9, "latency": 5}), (1, 1)], owner="me")
    graph.add_node(0, pos=(1, 2))
    with pytest.warns(ns.NocsimWarning) as caught:
        assert ns.Graph.from_networkx(graph) == ns.Graph(edges=[(0, 1)])
    assert str(caught[0].message).startswith(
        "left out, as they have no counterpart here: the edges' weight, latency; the vertices' pos;"
        " the graph's owner, edges from a vertex to itself. An edge's attribute counts if"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("graph { a -- {b c} -- d }", "a-b a-c b-d c-d"),
        ("digraph { a -> {b -> c} -> d }", "a>b a>c b>c b>d c>d"),
        ('graph { subgraph cluster_x { a -- b } "a":p:n -- <c>:s }', "a-b a-c"),
        ('graph { ":":p -- "\\"" }', ':-"'),
        ("graph { a -- b; edge [latency_cycles=2] b -- c; { c -- d } }", "a-b b-c:2 c-d:2"),
        ("graph { { EDGE [latency_cycles=2] a -- b } b -- c }", "a-b:2 b-c"),
        ('graph { edge [latency_cycles=2] a -- b [latency_cycles=""] }', "a-b"),
        (
            "graph { subgraph s { edge [latency_cycles=2] a } c -- subgraph s { a -- b } }",
            "a-b:2 a-c b-c",
        ),
        ("graph { a -- b; b -- a }", "a-b a-b"),
        ("strict graph { a -- b; b -- a [latency_cycles=5] }", "a-b:5"),
        ("graph { a -- b [key=k]; a -- b [key=k]; a -- b [key=j] }", "a-b a-b"),
        ("digraph { a -> b [dir=back]; b -> c [dir=both]; c -> d [dir=none] }", "b>a b-c c-d"),
        (
            "/* { */ graph { a -- b [dir=forward, x=<<b>{{{{{{{{{</b>>] // {\n b -- c }",
            "a>b b-c",
        ),
    ],
)
def test_dot_has_graphvizs_meaning(write, text, expected):
    assert channels(ns.read_graph(write("net", text))) == links(expected)


def test_a_default_in_dot_holds_for_later_vertices_only(write):
    path = write("a.gv", 'graph { a; node [nodes=2]; a -- b; "node" -- b; "node" [nodes=0] }')
    assert ns.read_graph(path).nodes == (0, 1, 1)


@pytest.mark.parametrize("domain", ["edge", "all"])
def test_graphml_has_defaults_nested_graphs_and_mixed_directions(write, domain):
    body = (
        f'<edge source="a" target="b"/>{vertices("ab")}<node id="box">'
        f'<graph edgedefault="directed">{vertices("cd")}<edge source="c" target="d"/>'
        "</graph></node>"
        '<edge id="e" source="b" target="c" directed="true"><data key="l"> 5 </data></edge>'
        '<edge id="e" source="b" target="c"/>'
    )
    graph = ns.read_graph(write("net.xml", graphml(body, LATENCY.format(domain))))
    assert channels(graph) == links("a-b:3 c>d:3 b>c:5 b-c:3")


def test_the_defaults_that_networkx_reads_are_used():
    text = graphml(vertices("ab") + '<edge source="a" target="b"/>', LATENCY.format("edge"))
    graph = nx.parse_graphml(text.replace("<key", '<key attr.type="int"'))
    assert channels(ns.Graph.from_networkx(graph)) == links("a-b:3")


BOMB = '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>'
MANY = "{" + " ".join(map(str, range(300))) + "}"
REFUSALS = [
    ("a.graphml", BOMB, "it has an <!ENTITY>"),
    ("a.graphml", "<graphml>" + "<node><graph>" * 200, "it nests over 64 deep"),
    ("a.graphml", "<graphml>\n<graph></graphml>", "line 2: it is not valid XML (mismatched tag)"),
    ("a.graphml", "<graphml><graph/><graph/></graphml>", "it should have one <graph>"),
    ("a.graphml", graphml(""), "the graph is empty"),
    ("a.graphml", graphml("<hyperedge/>"), "it has a <hyperedge>"),
    ("a.graphml", graphml(vertices("aa")), "two vertices have the id a"),
    ("a.graphml", graphml("<node/>"), "a <node> has no id"),
    ("a.graphml", graphml('<data key="z"/>'), "a <data> has the key z"),
    ("a.graphml", graphml("", default="both"), "edgedefault = both, but"),
    ("a.graphml", graphml('<edge source="a" target="a"/>'), "an edge ends at a, which is not"),
    (
        "a.graphml",
        graphml('<node id="a"><graph/></node><edge source="a" target="a"/>'),
        "an edge ends at a, which is a group",
    ),
    ("a.dot", "graph {" + "{" * 200 + "a" + "}" * 201, "it nests over 8 deep"),
    ("a.dot", "graph {" + " " * MAX_DOT_CHARACTERS + "}", "it has over 262,144 characters"),
    ("a.dot", "graph {{{{" + " " * (MAX_DOT_CHARACTERS // 8) + "}}}}", "it has over 262,144"),
    ("a.dot", f"graph {{ {MANY} -- {MANY} [a=1,b=1,c=1,d=1,e=1] }}", "it makes over 524,288"),
    ("a.dot", f"graph {{ {' -- '.join([MANY] * 7)} never parsed = }}", "it makes over 524,288 v"),
    ("a.dot", "graph { a -- b }\nc -- d", "line 2: pydot cannot read the statement at 'c -- d'"),
    ("a.dot", "graph { a -- b\n c -- }", "line 2: pydot cannot read"),
    ("a.dot", "graph { a [name=b] }", "pydot cannot read an attribute"),
    ("a.dot", "graph { a -- b\n b -> c }", "line 2: a graph cannot have ->"),
    ("a.dot", "digraph { a -- b }", "line 1: a digraph cannot have --"),
    ("a.dot", "graph { a -- b [latency_ns=1e3] }", "the attribute e3 has no value"),
    ("a.dot", "graph { a, b -- c }", "line 1: pydot cannot read the statement at ', b"),
    ("a.dot", "graph { 0 -- 2\n -1 -- 0 }", "line 2: pydot cannot read the statement at '-1"),
    ("a.dot", "graph { a [x=1; y=2] }", "line 1: pydot cannot read the statement at '["),
    ("a.dot", "graph { a } graph { b }", "it has 2 graphs"),
    ("a.dot", b'graph { "\xe9" -- "\xe8" }', "a vertex has letters in an unknown encoding"),
    ("a.dot", "graph { a -- b [dir=up] }", "dir = up"),
    ("a.dot", 'graph { a -- b [latency_ns="3 ns"] }', "the edge from a to b: latency_ns = 3 ns,"),
    ("a.dot", "graph { a -- b [latency_cycles=0] }", "the edge from a to b: latency_cycles = 0"),
    ("a.dot", "graph { a [nodes=-1] }", "the vertex a: nodes = -1, but"),
    ("a.dot", "graph { a [nodes=0] }", "its vertices have 0 nodes"),
]


@pytest.mark.parametrize(("name", "text", "expected"), REFUSALS, ids=[x[2] for x in REFUSALS])
def test_refusals(write, refusal, name, text, expected):
    assert refusal(ns.read_scenario, write(name, text)).startswith(expected)


def test_one_way_needs_a_direction(write, refusal):
    read = partial(ns.read_graph, one_way=True)
    assert refusal(read, write("a.dot", "graph { a -- b }")).startswith("one_way is set, but no")


@pytest.mark.parametrize(("setting", "expected"), [("", "a>b:2"), ("one_way = false", "a-b:2")])
def test_a_scenario_names_the_file(write, setting, expected):
    write("a.dot", "digraph { a -> b [flits_per_cycle=2] }")
    text = f"""traffic = {{ kind = "uniform", load = 0.1 }}
        [topology]\nkind = "graph"\nfile = "a.dot"\nlink.latency_cycles = 2\n{setting}"""
    assert channels(ns.read_scenario(write("a.toml", text)).topology) == links(expected)


def test_a_graph_file_is_a_scenario(write, capsys):
    path = str(write("a.dot", "digraph { a -> b -> c }"))
    assert invoke(["check", path]) == 2
    assert "add --set topology.one_way=false" in capsys.readouterr().err
    assert invoke(["check", path, "--set", "topology.one_way=false"]) == 0


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("suffix", ["graphml", "dot"])
def test_what_networkx_writes_comes_back(write, seed, suffix):
    chance = random.Random(seed)
    graph = chance.choice([nx.MultiGraph, nx.MultiDiGraph])()
    names = chance.sample(["a", "b 1", "é", "7", "x<y", "r_0", "&"], chance.randint(2, 7))
    expected = Counter()
    for _ in range(chance.randint(1, 12)):
        (start, end), cycles = chance.sample(names, 2), chance.randint(1, 3)
        graph.add_edge(start, end, latency_cycles=cycles)
        expected.update([(start, end, cycles), (end, start, cycles)][: 2 - graph.is_directed()])
    if suffix == "dot":
        text = nx.nx_pydot.to_pydot(graph).to_string()
    else:
        text = "\n".join(nx.generate_graphml(graph))
    text = text.replace("\n", chance.choice(["\n\n", "\r\n", "\r"]))
    data = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    scenario = ns.read_scenario(write(chance.choice(["net", f"NET.{suffix.upper()}"]), data))
    assert channels(scenario.topology) == channels(ns.Graph.from_networkx(graph)) == expected
    assert ns.read_scenario(write("a.toml", ns.to_toml(scenario))) == scenario


@pytest.mark.slow
def test_the_readers_load_no_library_until_they_are_used():
    code = "import sys, nocsim.io; print({'networkx', 'pydot'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_dot_that_expands_too_far_is_refused_before_it_makes_an_edge(write, refusal, monkeypatch):
    monkeypatch.delattr("nocsim.io.graph.dot.LabelledEdge")
    text = f"graph {{ subgraph s {MANY} {'subgraph s {} -- subgraph s {};' * 6} }}"
    assert refusal(ns.read_graph, write("a.dot", text)).startswith("it makes over 524,288")


def test_convert_follows_the_advice_for_a_directed_graph(write):
    path = str(write("a.dot", "digraph { a -> b -> c }"))
    assert invoke(["convert", path, "--set", "topology.one_way=false", "-o", "a.toml"]) == 0
    assert channels(ns.read_scenario("a.toml").topology) == links("a-b b-c")


def test_a_link_that_comes_too_late_for_every_edge_is_named(write):
    path = write("a.dot", "graph { edge [flits_per_cycle=2] a -- b -- c }")
    scenario, slow = ns.read_scenario(path), {"topology.link.latency_cycles": 5}
    assert "link.latency_cycles has no effect" in str(ns.check(scenario.with_settings(slow)))
    read_again = scenario.with_settings(slow | {"topology.file": path})
    assert channels(read_again.topology) == links("a-b:5 b-c:5")
    assert "no effect" not in str(ns.check(read_again))
