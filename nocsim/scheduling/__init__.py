"""Schedulers: who goes first where packets compete."""

from nocsim.scheduling.approximations import InterleavedPifo, SpPifo, SpreadPifo
from nocsim.scheduling.base import RoundRobin, Scheduler
from nocsim.scheduling.pifo import Pifo, Tenant

__all__ = ["InterleavedPifo", "Pifo", "RoundRobin", "Scheduler", "SpPifo", "SpreadPifo", "Tenant"]
