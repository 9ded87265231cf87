"""Studies: tables gathered from many runs, and the scripts that make them."""

from nocsim.experiments.studies.script import run_study
from nocsim.experiments.studies.study import Study

__all__ = ["Study", "run_study"]
