"""Collective operations: each algorithm gives a graph of messages."""

from nocsim.workload.collectives.settings import collective as collective
