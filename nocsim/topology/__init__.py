"""Topologies: each draws a `Blueprint`, which is wired up into a `Network` of ports."""

from nocsim.topology.base import Topology
from nocsim.topology.butterfly import Butterfly
from nocsim.topology.clos import Clos
from nocsim.topology.concentrated import ConcentratedMesh, FlattenedButterfly
from nocsim.topology.cubes import Cubes
from nocsim.topology.dragonfly import Dragonfly
from nocsim.topology.fat_tree import FatTree
from nocsim.topology.faults import Faults, YieldModel
from nocsim.topology.graph import Edge, Graph
from nocsim.topology.k_hop_ring import KHopRing
from nocsim.topology.leaf_spine import LeafSpine
from nocsim.topology.mesh import Mesh, Torus
from nocsim.topology.package import Package
from nocsim.topology.planes import Planes
from nocsim.topology.sparse_tree import BalancedSparseTree
from nocsim.topology.switched_domain import SwitchedDomain
from nocsim.topology.two_tiers import TwoTiers
from nocsim.topology.wafer import Wafer

__all__ = [
    "BalancedSparseTree",
    "Butterfly",
    "Clos",
    "ConcentratedMesh",
    "Cubes",
    "Dragonfly",
    "Edge",
    "FatTree",
    "Faults",
    "FlattenedButterfly",
    "Graph",
    "KHopRing",
    "LeafSpine",
    "Mesh",
    "Package",
    "Planes",
    "SwitchedDomain",
    "Topology",
    "Torus",
    "TwoTiers",
    "Wafer",
    "YieldModel",
]
