"""Graphs from files: edge lists and BookSim's anynet files."""

from nocsim.io.graph.reader import read_graph as read_graph
from nocsim.io.graph.reader import read_wiring as read_wiring
