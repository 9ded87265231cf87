"""Flows: acknowledgements, and recovery from losses."""
