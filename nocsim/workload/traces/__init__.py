"""Readers of traces: each gives a graph of messages."""

from nocsim.workload.traces.reader import read_trace as read_trace
from nocsim.workload.traces.writer import write_trace as write_trace
