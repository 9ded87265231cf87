"""Topologies: each draws a `Blueprint`, which is wired up into a `Network` of ports."""

from nocsim.topology.base import Topology
from nocsim.topology.butterfly import Butterfly
from nocsim.topology.concentrated import ConcentratedMesh, FlattenedButterfly
from nocsim.topology.dragonfly import Dragonfly
from nocsim.topology.fat_tree import FatTree
from nocsim.topology.faults import Faults, YieldModel
from nocsim.topology.graph import Edge, Graph
from nocsim.topology.mesh import Mesh, Torus
from nocsim.topology.package import Package
from nocsim.topology.planes import Planes
from nocsim.topology.wafer import Wafer

__all__ = [
    "Butterfly",
    "ConcentratedMesh",
    "Dragonfly",
    "Edge",
    "FatTree",
    "Faults",
    "FlattenedButterfly",
    "Graph",
    "Mesh",
    "Package",
    "Planes",
    "Topology",
    "Torus",
    "Wafer",
    "YieldModel",
]
