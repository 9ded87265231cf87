"""Collective operations: each algorithm gives a graph of messages."""

from nocsim.collectives.settings import collective

__all__ = ["collective"]
