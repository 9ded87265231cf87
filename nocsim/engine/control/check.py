"""The check before a run."""

from nocsim.analysis.check import Check, analyse
from nocsim.engine.state.arrays import memory_bytes
from nocsim.plan import plan
from nocsim.scenario import Scenario, require_scenario


def check(scenario: Scenario) -> Check:
    """Analyse a scenario without simulating it: deadlock, latency, throughput and memory."""
    planned = plan(require_scenario(scenario))
    return analyse(scenario, planned, memory_bytes(planned))
