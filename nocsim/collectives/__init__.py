"""Collective operations: each algorithm gives a graph of messages."""
