"""Graphs from files: edge lists and BookSim's anynet files."""

from nocsim.files.inputs import PathLike
from nocsim.files.text import opened
from nocsim.io.graph.anynet import looks_like_anynet, read_anynet
from nocsim.io.graph.edge_list import read_edge_list
from nocsim.io.graph.wiring import Wiring
from nocsim.topology import Graph


def read_graph(path: PathLike) -> Graph:
    """Read an edge list or a BookSim anynet file as a `Graph`."""
    return Graph.from_dict(read_wiring(path).graph_fields())


def read_wiring(path: PathLike) -> Wiring:
    with opened(path) as file:
        return read_anynet(file) if looks_like_anynet(file) else read_edge_list(file)
