"""Sweeps: many runs of one scenario, over loads, seeds and a grid of settings."""

from nocsim.experiments.sweeps.curve import Curve, Level, Point
from nocsim.experiments.sweeps.run import sweep
from nocsim.experiments.sweeps.sweep import Sweep

__all__ = ["Curve", "Level", "Point", "Sweep", "sweep"]
