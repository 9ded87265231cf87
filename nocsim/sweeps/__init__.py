"""Sweeps: many runs of one scenario, over loads, seeds and a grid of settings."""

from nocsim.sweeps.curve import Curve, Level, Point
from nocsim.sweeps.run import sweep
from nocsim.sweeps.sweep import Sweep

__all__ = ["Curve", "Level", "Point", "Sweep", "sweep"]
