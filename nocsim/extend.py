"""What a topology or a kind of traffic of your own is made from."""

from nocsim.topology.base import Flat, Size
from nocsim.topology.blueprint import Blueprint
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern
from nocsim.workload.finite import Job

__all__ = ["Blueprint", "Flat", "Job", "Network", "Pattern", "Size"]
