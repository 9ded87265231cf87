"""Graphs from files: edge lists, BookSim's anynet files, GraphML and DOT."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.inputs import PathLike
from nocsim.files.text import TextFile, opened
from nocsim.io.graph.anynet import looks_like_anynet, read_anynet
from nocsim.io.graph.dot import looks_like_dot, read_dot
from nocsim.io.graph.edge_list import read_edge_list
from nocsim.io.graph.graphml import looks_like_graphml, read_graphml
from nocsim.io.graph.wiring import Wiring
from nocsim.topology import Graph
from nocsim.topology.labelled_graph import LabelledGraph


def read_graph(path: PathLike, one_way: bool | None = None) -> Graph:
    """Read an edge list, a BookSim anynet file, GraphML or DOT as a `Graph`.

    With `one_way`, a row of an edge list is a link from its first router to its second only.
    A directed edge of GraphML or DOT is one unless `one_way` is false.
    """
    fields = read_graph_fields(path, {"one_way": one_way})
    return Graph.from_dict(fields | {"one_way": one_way} if one_way else fields)


def read_graph_fields(path: PathLike, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a file gives to a `Graph` that has these other settings."""
    with opened(path) as file:
        wiring = _wiring(file, settings.get("one_way"))
        return wiring.graph_fields(settings.get("link"), settings.get("node_link"))


def _wiring(file: TextFile, one_way: bool | None) -> Wiring | LabelledGraph:
    if looks_like_graphml(file):
        return replace(read_graphml(file), one_way=one_way)
    if looks_like_dot(file):
        return replace(read_dot(file), one_way=one_way)
    if not looks_like_anynet(file):
        return read_edge_list(file, one_way is True)
    if one_way:
        raise InputError("an anynet file's links are two-way; for one_way, use an edge list")
    return read_anynet(file)
