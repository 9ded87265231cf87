"""nocsim: a cycle-level network-on-chip simulator.

Describe a `Scenario`, `run` it, and read, plot or save its `Result`.
"""

import importlib
from typing import TYPE_CHECKING

from nocsim.analysis import Check, Inventory, check, inventory, islands
from nocsim.collectives import collective
from nocsim.endpoint import Endpoint, Memory
from nocsim.engine.run import run, run_many
from nocsim.engine.simulation import Arrival, Simulation
from nocsim.errors import InputError, NocsimWarning
from nocsim.formats import example, read_flow_sizes, read_graph, read_pairs, read_scenario, to_toml
from nocsim.link import Link
from nocsim.messages import MessageBuilder, MessageGraph
from nocsim.prices import Prices
from nocsim.results import Result
from nocsim.router import Router
from nocsim.routing import (
    XYYX,
    Auto,
    DestinationTag,
    DimensionOrder,
    Hierarchical,
    MinimalAdaptive,
    NearestCommonAncestor,
    OddEven,
    Romm,
    Routing,
    ShortestPath,
    Table,
    Ugal,
    UpDown,
    Valiant,
    WestFirst,
)
from nocsim.scenario import Run, Scenario
from nocsim.scheduling import (
    InterleavedPifo,
    Pifo,
    RoundRobin,
    Scheduler,
    SpPifo,
    SpreadPifo,
    Tenant,
)
from nocsim.stored import load
from nocsim.sweeps import Sweep, sweep
from nocsim.telemetry import Telemetry
from nocsim.topology import (
    BalancedSparseTree,
    Butterfly,
    Clos,
    ConcentratedMesh,
    Cubes,
    Dragonfly,
    Edge,
    FatTree,
    Faults,
    FlattenedButterfly,
    Graph,
    KHopRing,
    LeafSpine,
    Mesh,
    Package,
    Planes,
    SwitchedDomain,
    Topology,
    Torus,
    TwoTiers,
    Wafer,
    YieldModel,
)
from nocsim.traces import read_trace, write_trace
from nocsim.version import __version__
from nocsim.workload import (
    Asymmetric,
    Background,
    BitComplement,
    BitReversal,
    Bursts,
    Collective,
    Diagonal,
    Flow,
    HaloExchange,
    Host,
    Hotspot,
    Incast,
    Matrix,
    Messages,
    MixtureOfExperts,
    Multicast,
    Neighbor,
    NextGroup,
    Pair,
    PoissonFlows,
    RandomPermutation,
    RandomTraffic,
    Reply,
    RowToColumn,
    Shaper,
    Shuffle,
    Taper,
    Tornado,
    Trace,
    Traffic,
    Transpose,
    Uniform,
    Workload,
)

__all__ = [
    "XYYX",
    "Arrival",
    "Asymmetric",
    "Auto",
    "Background",
    "BalancedSparseTree",
    "BitComplement",
    "BitReversal",
    "Bursts",
    "Butterfly",
    "Check",
    "Clos",
    "Collective",
    "ConcentratedMesh",
    "Cubes",
    "DestinationTag",
    "Diagonal",
    "DimensionOrder",
    "Dragonfly",
    "Edge",
    "Endpoint",
    "FatTree",
    "Faults",
    "FlattenedButterfly",
    "Flow",
    "Graph",
    "HaloExchange",
    "Hierarchical",
    "Host",
    "Hotspot",
    "Incast",
    "InputError",
    "InterleavedPifo",
    "Inventory",
    "KHopRing",
    "LeafSpine",
    "Link",
    "Matrix",
    "Memory",
    "Mesh",
    "MessageBuilder",
    "MessageGraph",
    "Messages",
    "MinimalAdaptive",
    "MixtureOfExperts",
    "Multicast",
    "NearestCommonAncestor",
    "Neighbor",
    "NextGroup",
    "NocsimWarning",
    "OddEven",
    "Package",
    "Pair",
    "Pifo",
    "Planes",
    "PoissonFlows",
    "Prices",
    "RandomPermutation",
    "RandomTraffic",
    "Reply",
    "Result",
    "Romm",
    "RoundRobin",
    "Router",
    "Routing",
    "RowToColumn",
    "Run",
    "Scenario",
    "Scheduler",
    "Shaper",
    "ShortestPath",
    "Shuffle",
    "Simulation",
    "SpPifo",
    "SpreadPifo",
    "Sweep",
    "SwitchedDomain",
    "Table",
    "Taper",
    "Telemetry",
    "Tenant",
    "Topology",
    "Tornado",
    "Torus",
    "Trace",
    "Traffic",
    "Transpose",
    "TwoTiers",
    "Ugal",
    "Uniform",
    "UpDown",
    "Valiant",
    "Wafer",
    "WestFirst",
    "Workload",
    "YieldModel",
    "__version__",
    "check",
    "collective",
    "example",
    "inventory",
    "islands",
    "load",
    "read_flow_sizes",
    "read_graph",
    "read_pairs",
    "read_scenario",
    "read_trace",
    "run",
    "run_many",
    "sweep",
    "to_toml",
    "write_trace",
]

if TYPE_CHECKING:
    from nocsim import plot as plot
else:

    def __getattr__(name: str) -> object:
        """`nocsim.plot` is imported on first use, as Matplotlib takes long to load."""
        if name != "plot":
            raise AttributeError(f"module 'nocsim' has no attribute {name!r}")
        return importlib.import_module("nocsim.plot")
