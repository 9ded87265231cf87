"""Files in and out: TOML scenarios, BookSim configs, graphs, and tables of traffic."""

from nocsim.io.examples import example
from nocsim.io.flow_sizes import read_flow_sizes
from nocsim.io.graph import read_graph
from nocsim.io.outages import read_outages
from nocsim.io.pairs import read_pairs
from nocsim.io.scenario_file import read_scenario
from nocsim.io.toml import to_toml

__all__ = [
    "example",
    "read_flow_sizes",
    "read_graph",
    "read_outages",
    "read_pairs",
    "read_scenario",
    "to_toml",
]
