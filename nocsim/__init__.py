"""nocsim: a cycle-level network-on-chip simulator.

Describe a `Scenario`, `run` it, and read, plot or save its `Result`.
"""

from nocsim.engine.run import run
from nocsim.errors import InputError, NocsimWarning
from nocsim.formats import example, read_graph, read_scenario, to_toml
from nocsim.link import Link
from nocsim.results import Result, load
from nocsim.router import Router
from nocsim.routing import (
    XYYX,
    Auto,
    DimensionOrder,
    MinimalAdaptive,
    NearestCommonAncestor,
    Routing,
    ShortestPath,
)
from nocsim.scenario import Run, Scenario
from nocsim.topology import Edge, FatTree, Graph, Mesh, Topology, Torus
from nocsim.version import __version__
from nocsim.workload import (
    BitComplement,
    BitReversal,
    Bursts,
    Flow,
    Hotspot,
    Neighbor,
    RandomPermutation,
    Shuffle,
    Tornado,
    Traffic,
    Transpose,
    Uniform,
)

__all__ = [
    "XYYX",
    "Auto",
    "BitComplement",
    "BitReversal",
    "Bursts",
    "DimensionOrder",
    "Edge",
    "FatTree",
    "Flow",
    "Graph",
    "Hotspot",
    "InputError",
    "Link",
    "Mesh",
    "MinimalAdaptive",
    "NearestCommonAncestor",
    "Neighbor",
    "NocsimWarning",
    "RandomPermutation",
    "Result",
    "Router",
    "Routing",
    "Run",
    "Scenario",
    "ShortestPath",
    "Shuffle",
    "Topology",
    "Tornado",
    "Torus",
    "Traffic",
    "Transpose",
    "Uniform",
    "__version__",
    "example",
    "load",
    "read_graph",
    "read_scenario",
    "run",
    "to_toml",
]
