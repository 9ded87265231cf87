"""Sweeps: many runs of one scenario, over loads, seeds and a grid of settings."""

from nocsim.experiments.sweeps.curve import Curve as Curve
from nocsim.experiments.sweeps.curve import Level as Level
from nocsim.experiments.sweeps.curve import Point as Point
from nocsim.experiments.sweeps.run import sweep as sweep
from nocsim.experiments.sweeps.sweep import Sweep as Sweep
