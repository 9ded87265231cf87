"""Readers of traces: each gives a graph of messages."""

from nocsim.workload.traces.reader import read_trace
from nocsim.workload.traces.writer import write_trace

__all__ = ["read_trace", "write_trace"]
