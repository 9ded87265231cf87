"""Measurements: agreement with BookSim, and speed beside the peers."""
