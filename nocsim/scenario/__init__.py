"""A scenario: everything that decides a result."""

from nocsim.scenario.scenario import Run, Scenario, require_scenario

__all__ = ["Run", "Scenario", "require_scenario"]
