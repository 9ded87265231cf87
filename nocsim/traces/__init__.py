"""Readers of traces: each gives a graph of messages."""
