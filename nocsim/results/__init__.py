"""Results: the counts of a run, the figures that follow from them, and their file."""

from nocsim.results.result import Result as Result
