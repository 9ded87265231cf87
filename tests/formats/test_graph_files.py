import pytest

from nocsim import Edge, Graph, Link, NocsimWarning, read_scenario
from nocsim.io import read_graph

pytestmark = pytest.mark.filterwarnings("error::nocsim.NocsimWarning")

SLOW = Link(latency_cycles=4)
TRIANGLE = Graph(edges=[(0, 1), (0, 2), Edge(routers=(1, 2), link=SLOW)])
CSV = "source,destination,latency\n0,1,1\n0,2,\n1,2,4\n"
ANYNET = "router 0 node 0 router 1 router 2\nrouter 1 node 1 router 2 4\nrouter 2 node 2 router 1 4"


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n,,\n"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , "),
        CSV.upper(),
        "Links of the 3 routers,,\n\n" + CSV,
        "# café\n".encode("cp1252") + CSV.encode(),
        "0 1\n0   2 # short\n 1\t2\t4\t# long, and slow\n",
        "Triangle\n0 1 {}\n0 2 {}\n1 2 4.0\n",
        "from to latency (cycles)\n0 1 1\n0 2 1\n1 2 4\n",
        "Router 1,Router 2,Delay\n0,1\n0,2\n1,2,4\n",
        '"latency","a","b","note"\n"1","0","1","x, y"\n1,0,2\n4,1,2\n',
        ",source,target,latency\n0,0,1,1\n1,0,2,1\n2,1,2,4\n",
        "latency,target,source\n1,1,0\n1,2,0\n4,2,1\n",
        "# Columns: latency, to, from\n1,1,0\n1,2,0\n4,2,1\n",
        "# torus topology\n# latency from to\n# made today\n1 0 1\n1 0 2\n4 1 2\n",
        "# links from router to router\n0 1\n0 2\n1 2 4\n",
        "from to latency in cycles\n0 1\n0 2\n1 2 4\n",
        'Report 2024\nid,a,b,latency\n"#1",0,1\n"#2",0,2\n"#3",1,2,4\n',
        ",0,1\n,0,2\n,1,2,4\n",
        ANYNET,
        ANYNET.upper().replace(" ", "\t").replace("\n", "\r\n\r\n").encode("utf-16"),
        "A triangle\n// slow on one side\n" + ANYNET,
    ],
)
def test_a_graph_reads_the_same_however_it_was_saved(write, content):
    assert read_graph(write("links", content)) == TRIANGLE


@pytest.mark.parametrize(
    "content",
    [
        "source,destination,latency,one_way\n0,1,,yes\n1,0,4,yes\n1,2,,no\n0,2\n",
        "Directed;To;From;Delay\nTRUE;1;0\nTRUE;0;1;4\nFALSE;2;1\n;2;0\n",
        "a b latency one-way\n0 1 1 1\n1 0 4 1.0\n1 2 1 0\n0 2\n",
    ],
)
def test_a_column_says_which_links_are_one_way(write, content):
    assert read_graph(write("links", content)).edges == (
        Edge(routers=(0, 1), one_way=True),
        Edge(routers=(1, 0), one_way=True, link=SLOW),
        Edge(routers=(1, 2), one_way=False),
        Edge(routers=(0, 2)),
    )


def test_a_key_makes_every_row_one_way(write, refusal):
    path, expected = write("links", "0,1\n1,0\n"), Graph(edges=[(0, 1), (1, 0)], one_way=True)
    toml = """topology = { kind = "graph", file = "links", one_way = true }
    traffic = [{ kind = "uniform", load = 0.1 }]"""
    assert read_graph(path, one_way=True) == expected
    assert read_scenario(write("it.toml", toml)).topology == expected
    assert "two-way" in refusal(lambda path: read_graph(path, one_way=True), write("net", ANYNET))


@pytest.mark.parametrize(
    "header",
    ["# source destination bandwidth", "a b bandwidth", "# u v weight", "#x,y,latency (us)"],
)
def test_a_column_with_no_counterpart_is_reported_and_is_no_latency(write, header):
    with pytest.warns(NocsimWarning, match="^links: line 1: left out, as it is not known: '[bwl]"):
        assert read_graph(write("links", f"{header}\n0 1 64\n")) == Graph(edges=[(0, 1)])


def test_a_column_with_a_unit_is_used(write):
    graph = read_graph(write("links", "# a b latency in ns bandwidth (gbytes/s)\n0 1 2.5 64\n"))
    assert graph.edges == (Edge(routers=(0, 1), link=Link(latency_ns=2.5, gbytes_per_s=64)),)


@pytest.mark.parametrize("text", ["0,1\n#1,2\n", "a,b\n0,1 # 1 2\n", "A\nr1,r2\na,b\n0,1\n"])
def test_a_title_or_comment_that_may_be_a_row_is_reported(write, text):
    with pytest.warns(NocsimWarning, match="line 2: a title or comment looks like a row"):
        assert read_graph(write("links", text)) == Graph(edges=[(0, 1)])


def test_a_repeated_row_is_a_second_link(write):
    assert read_graph(write("links", "0,1\n0,1\n")) == Graph(edges=[(0, 1), (0, 1)])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0,1\n1,x\n", "line 2: router = x, but it should be a whole number"),
        ("O,1\n1,2\n", "line 1: router = O"),
        ("0,1,2\n1,,3\n", "line 2: router = nothing"),
        ("0,1\n2\n", "line 2: router = nothing"),
        ("a,b\n#N/A,1\n0,1\n", "line 2: router = #N/A"),
        ("0;1;2.000\n", "line 1: latency = 2.000 may or may not be thousands"),
        ("0,-1\n", "line 1: router = -1"),
        ("0;1;2,5\n", "line 1: latency = 2,5"),
        ("0,1,0\n", "line 1: latency = 0, but it should be a whole number from 1 to 100,000"),
        ("0,1,1,000\n", "line 1: '000' is in no known column"),
        ("source,target\n0,1,4\n", "line 2: '4' is in no known column"),
        ("left,right,size\n0,1,4\n", "line 1: it is not clear which two columns"),
        ("a,b,latency,delay\n0,1,4,5\n", "line 1: several columns are named as latency"),
        ("a;b;latency_ns\n0;1;1,500\n", "line 2: latency_ns = 1,500 may or may not be"),
        ("id,a,b\n1,0,1\n#2,1,2\n", "line 3: '#2,1,2' may be a comment, or a row whose id"),
        ("a,b,latency\n0,1,####\n", "line 2: latency = ####"),
        ('a,b,note\n0,1,"5 mm\n1,2,3 mm"\n', "line 2: a quote is not closed"),
        ("0,1\n1,2;4;\n", "line 2: router = 1,2"),
        ("0,1\n0,2000000000\n", "line 2: router = 2000000000, but"),
        ("0,1\n1,1\n", "line 2: it joins router 1 to itself"),
        ("0,1\n1,0\n", "line 2: 1 to 0 is the way back of line 1"),
        ("a,b,one_way\n0,1,no\n1,0,\n", "line 3: 1 to 0 is the way back of line 2"),
        ("a,b,one_way\n0,1,back\n", "line 2: one_way = back, but it should be yes or no"),
        ("a,b,one_way\n0,1,4\n", "line 2: one_way = 4, but it should be yes or no"),
        ("0,1,1,yes\n", "line 1: 'yes' is in no known column"),
        ("1,2\n2,3\n", "router 0 has no link, but router 3 has; number the routers from 0"),
        ("source,target\n", "it has no rows"),
        ("router 0 node 0\nrouter 1 nod 1", "line 2: 'router 1 nod 1' is not understood"),
        ("router0 router1\nrouter 0 node 0", "line 1: 'router0 router1' is not understood"),
        ("router 0 node 0 router", "line 1: 'router' is not understood"),
        ("router 0 4 node 0", "line 1: a latency follows router 0"),
        ("router 0 node 0\nrouter 1 node 0", "line 2: node 0 is on routers 0 and 1"),
        ("node 0 node 1", "line 1: it joins node 0 to node 1"),
        ("router 0 node 0 node 2", "node 1 has no link"),
        ("router 0 node 0 router 2", "router 1 has no link"),
        ("router 0 router 1", "it has no nodes"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused(write, refusal, content, expected):
    assert refusal(read_graph, write("links", content)).startswith(expected)


def test_anynet_nodes_may_share_a_router_or_start_a_line(write):
    graph = read_graph(write("net", "router 0 node 1 node 2 router 1 router 2\nnode 0 router 2"))
    assert graph == Graph(edges=[(0, 1), (0, 2)], nodes=(2, 0, 0))


@pytest.mark.parametrize(
    ("line", "edge"),
    [
        ("router 0 router 1 4", Edge(routers=(0, 1), link=SLOW, reverse_link=Link())),
        ("router 1 router 0 4", Edge(routers=(0, 1), reverse_link=SLOW)),
    ],
)
def test_an_anynet_latency_holds_in_one_direction(write, line, edge):
    with pytest.warns(NocsimWarning, match="^net: .* that direction only"):
        graph = read_graph(write("net", f"router 0 node 0\nrouter 1 node 1\n{line}"))
    assert graph.edges == (edge,)


def test_a_latency_after_a_node_belongs_to_its_link(write):
    with pytest.warns(NocsimWarning, match="node 1, is that of the node's own link"):
        graph = read_graph(write("net", "router 0 node 0 node 1 4"))
    assert graph.node_links == {1: SLOW}


def test_a_real_anynet_file(shared):
    graph = read_graph(shared / "data/user-configs/onnxim_mesh.anynet")
    assert (graph.size().routers, graph.size().nodes, len(graph.edges)) == (72, 72, 127)
