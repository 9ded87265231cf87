"""Schedulers, which order the packets that compete for a link."""

from nocsim.config.scheduling.approximations import InterleavedPifo, SpPifo, SpreadPifo
from nocsim.config.scheduling.base import RoundRobin, Scheduler
from nocsim.config.scheduling.pifo import Pifo, Tenant

__all__ = ["InterleavedPifo", "Pifo", "RoundRobin", "Scheduler", "SpPifo", "SpreadPifo", "Tenant"]
