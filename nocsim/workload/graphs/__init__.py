"""Graphs of messages and compute delays between ranks: the form that every workload takes."""

from nocsim.workload.graphs.builder import MessageBuilder as MessageBuilder
from nocsim.workload.graphs.graph import MessageGraph as MessageGraph
