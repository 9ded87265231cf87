"""Traces as CSV, read in chunks so that the text is never held whole."""

from nocsim.traces.csv.reader import read_csv
from nocsim.traces.csv.writer import write_csv

__all__ = ["read_csv", "write_csv"]
