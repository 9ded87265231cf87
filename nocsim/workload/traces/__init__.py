"""Readers of traces: each gives a graph of messages."""

from nocsim.workload.traces.formats import read_trace as read_trace
from nocsim.workload.traces.formats import write_trace as write_trace
