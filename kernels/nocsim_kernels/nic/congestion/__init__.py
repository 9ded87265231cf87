"""Congestion control, a scheme to a file."""
