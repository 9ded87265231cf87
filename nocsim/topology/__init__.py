"""Topologies: each turns its settings into a `Network` of ports."""

from nocsim.topology.base import Topology
from nocsim.topology.fat_tree import FatTree
from nocsim.topology.graph import Edge, Graph
from nocsim.topology.mesh import Mesh, Torus

__all__ = ["Edge", "FatTree", "Graph", "Mesh", "Topology", "Torus"]
