"""Traces as CSV, read in chunks so that the text is never held whole."""

from nocsim.workload.traces.csv.reader import read_csv as read_csv
from nocsim.workload.traces.csv.writer import write_csv as write_csv
