"""Files in and out: TOML scenarios, BookSim configs, edge lists and anynet files."""

from nocsim.formats.examples import example
from nocsim.formats.graph import read_graph
from nocsim.formats.scenario_file import read_scenario
from nocsim.formats.toml import to_toml

__all__ = ["example", "read_graph", "read_scenario", "to_toml"]
