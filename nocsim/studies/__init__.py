"""Studies: tables gathered from many runs, and the scripts that make them."""

from nocsim.studies.script import run_study
from nocsim.studies.study import Study

__all__ = ["Study", "run_study"]
