"""What can be known of a scenario without simulating it."""

from nocsim.analysis.check import Check, check
from nocsim.analysis.inventory import Inventory, inventory
from nocsim.analysis.islands import islands

__all__ = ["Check", "Inventory", "check", "inventory", "islands"]
