"""Chakra execution traces: a file of compute and communication nodes for each rank."""

from nocsim.workload.traces.chakra.files import looks_like_chakra
from nocsim.workload.traces.chakra.reader import read_chakra
from nocsim.workload.traces.chakra.settings import ChakraSettings

__all__ = ["ChakraSettings", "looks_like_chakra", "read_chakra"]
