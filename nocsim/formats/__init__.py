"""Files in and out: TOML scenarios, BookSim configs, graphs, and tables of traffic."""

from nocsim.formats.examples import example
from nocsim.formats.flow_sizes import read_flow_sizes
from nocsim.formats.graph import read_graph
from nocsim.formats.outages import read_outages
from nocsim.formats.pairs import read_pairs
from nocsim.formats.scenario_file import read_scenario
from nocsim.formats.toml import to_toml

__all__ = [
    "example",
    "read_flow_sizes",
    "read_graph",
    "read_outages",
    "read_pairs",
    "read_scenario",
    "to_toml",
]
