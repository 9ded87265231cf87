"""Topologies: each draws a `Blueprint`, which is wired up into a `Network` of ports."""

from nocsim.topology.base import Topology as Topology
from nocsim.topology.butterfly import Butterfly as Butterfly
from nocsim.topology.clos import Clos as Clos
from nocsim.topology.concentrated import ConcentratedMesh as ConcentratedMesh
from nocsim.topology.concentrated import FlattenedButterfly as FlattenedButterfly
from nocsim.topology.cubes import Cubes as Cubes
from nocsim.topology.dragonfly import Dragonfly as Dragonfly
from nocsim.topology.edge import Edge as Edge
from nocsim.topology.fat_tree import FatTree as FatTree
from nocsim.topology.faults import Faults as Faults
from nocsim.topology.faults import YieldModel as YieldModel
from nocsim.topology.gateways import Gateways as Gateways
from nocsim.topology.graph import Graph as Graph
from nocsim.topology.k_hop_ring import KHopRing as KHopRing
from nocsim.topology.leaf_spine import LeafSpine as LeafSpine
from nocsim.topology.mesh import Mesh as Mesh
from nocsim.topology.mesh import Torus as Torus
from nocsim.topology.multi_dimensional import Dimension as Dimension
from nocsim.topology.multi_dimensional import MultiDimensional as MultiDimensional
from nocsim.topology.package import Package as Package
from nocsim.topology.planes import Planes as Planes
from nocsim.topology.sparse_tree import BalancedSparseTree as BalancedSparseTree
from nocsim.topology.switched_domain import SwitchedDomain as SwitchedDomain
from nocsim.topology.two_tiers import TwoTiers as TwoTiers
from nocsim.topology.wafer import Wafer as Wafer
