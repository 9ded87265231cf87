"""What can be known of a scenario without simulating it."""

from nocsim.analysis.check import Check, check

__all__ = ["Check", "check"]
