"""A scenario: everything that decides a result."""

from nocsim.scenario.scenario import Run as Run
from nocsim.scenario.scenario import Scenario as Scenario
from nocsim.scenario.scenario import require_scenario as require_scenario
