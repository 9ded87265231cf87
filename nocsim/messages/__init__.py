"""Graphs of messages and compute delays between ranks: the form that every workload takes."""

from nocsim.messages.builder import MessageBuilder
from nocsim.messages.graph import MessageGraph

__all__ = ["MessageBuilder", "MessageGraph"]
