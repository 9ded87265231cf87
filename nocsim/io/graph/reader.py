"""A graph from a file of either format."""

import os

from nocsim.files.text import TextFile, opened
from nocsim.io.graph.anynet import looks_like_anynet, read_anynet
from nocsim.io.graph.edge_list import read_edge_list
from nocsim.io.graph.wiring import Wiring
from nocsim.topology import Graph


def read_graph(path: str | os.PathLike[str]) -> Graph:
    """Read an edge list or an anynet file, or raise an InputError that names the file."""
    return Graph.from_dict(read_wiring(path).graph_fields())


def read_wiring(path: str | os.PathLike[str], named_in: TextFile | None = None) -> Wiring:
    with opened(path, named_in) as file:
        return read_anynet(file) if looks_like_anynet(file) else read_edge_list(file)
