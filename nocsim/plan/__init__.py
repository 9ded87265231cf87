"""What is settled about a scenario before it is checked or run."""

from nocsim.plan.plan import Plan
from nocsim.plan.planner import plan

__all__ = ["Plan", "plan"]
