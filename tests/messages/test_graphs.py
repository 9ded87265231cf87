"""Making graphs, and refusing bad ones."""

import numpy as np
import pytest

import nocsim as ns


def test_the_builder_and_arrays_give_one_graph():
    builder = ns.MessageBuilder()
    first = builder.send([0, 1], [2, 3], flits=4, cycle=7)
    work = builder.compute([2, 3], 50, after=first)
    builder.send(2, 0, bytes=100, after=work, after_sent=first[0])
    assert builder.build() == ns.MessageGraph(
        source=[0, 1, 2, 3, 2],
        destination=[2, 3, -1, -1, 0],
        flits=[4, 4, 0, 0, 0],
        bytes=[0, 0, 0, 0, 100],
        delay_cycles=np.array([0, 0, 50.0, 50, 0]),
        cycle=[7, 7, 0, 0, 0],
        after=[(2, 0), (3, 1), (4, 2), (4, 3)],
        after_sent=[(4, 0)],
    )


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [
        (
            {"after": [(0, 2), (2, 1), (1, 0)]},
            "message 0 waits for message 2, which waits for message 1, which",
        ),
        ({"after_sent": [(1, 1)], "ids": ["a", "b", "c"]}, "message b waits for message b"),
        ({"after": [(0, 3)]}, r"after has \[0, 3\], but the rows are 0 to 2"),
        ({"flits": [1, 0, 1]}, "message 1 is empty"),
        ({"flits": [1, 1]}, "equally long"),
        ({"flits": 1.5}, "flits should be whole numbers"),
        ({"bytes": 8}, "message 0 has flits and bytes"),
        ({"cycle": [0, -1, 0]}, "row 1 has cycle = -1"),
        ({"copy": [0, 1, 0]}, "message 1 is a copy, but not of the row before"),
        (
            {"source": 0, "destination": [1, 2, 1], "copy": [0, 1, 1]},
            "message 2 names a target .* twice",
        ),
    ],
)
def test_a_bad_graph_is_refused_by_its_row(columns, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        ns.MessageGraph(**{"source": [0, 1, 2], "destination": [1, 2, 0], "flits": 1} | columns)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"topology": ns.Mesh(shape=(3,))}, "message 1 names rank 3, but the ranks are 0 to 2"),
        ({"faults": ns.Faults(routers=[3])}, "message 1 goes to a node whose router is dead"),
    ],
)
def test_a_node_that_is_not_there_is_refused(settings, complaint):
    traffic = ns.Messages(graph=ns.MessageGraph([0, 1], [1, 3], flits=1))
    with pytest.raises(ns.InputError, match=complaint):
        ns.check(ns.Scenario(**{"topology": ns.Mesh(shape=(2, 2))} | settings, traffic=traffic))


def test_a_graph_survives_toml(tmp_path):
    graph = ns.MessageGraph([0, 1], [1, 0], flits=[3, 9], after=[(1, 0)], ids=["ask", "tell"])
    scenario = ns.Scenario(topology=ns.Mesh(shape=(2,)), traffic=ns.Messages(graph=graph))
    (tmp_path / "graph.toml").write_text(ns.to_toml(scenario))
    assert ns.read_scenario(tmp_path / "graph.toml").traffic[0].graph == graph
