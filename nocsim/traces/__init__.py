"""Readers of traces: each gives a graph of messages."""

from nocsim.traces.reader import read_trace
from nocsim.traces.writer import write_trace

__all__ = ["read_trace", "write_trace"]
