"""What is settled about a scenario before it is checked or run."""

from nocsim.plan.plan import Plan, plan

__all__ = ["Plan", "plan"]
