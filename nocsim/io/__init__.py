"""Files in and out: TOML scenarios, BookSim configs, graphs, and tables of traffic."""

from nocsim.io.examples import example as example
from nocsim.io.flow_sizes import read_flow_sizes as read_flow_sizes
from nocsim.io.graph import read_graph as read_graph
from nocsim.io.outages import read_outages as read_outages
from nocsim.io.scenario_file import read_scenario as read_scenario
from nocsim.io.toml import to_toml as to_toml
from nocsim.io.traffic_matrix import read_pairs as read_pairs
