"""Graphs from files: edge lists and BookSim's anynet files."""

from nocsim.io.graph.reader import read_graph, read_wiring

__all__ = ["read_graph", "read_wiring"]
