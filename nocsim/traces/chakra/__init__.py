"""Chakra execution traces: a file of compute and communication nodes for each rank."""

from nocsim.traces.chakra.files import looks_like_chakra
from nocsim.traces.chakra.reader import read_chakra

__all__ = ["looks_like_chakra", "read_chakra"]
