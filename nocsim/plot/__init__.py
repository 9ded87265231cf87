"""Plots, drawn from a result or its file alone.

Each draws on the Matplotlib Axes that it is given, or on a new one, and returns that.
"""

from nocsim.plot.animation import Animation, animation
from nocsim.plot.canvas import save
from nocsim.plot.completion import completion_times
from nocsim.plot.curve import latency_curve
from nocsim.plot.figures import overview
from nocsim.plot.heat_map import heat_map
from nocsim.plot.latency import tail
from nocsim.plot.matrix import matrix
from nocsim.plot.stalls import stalls
from nocsim.plot.time_series import time_series

__all__ = [
    "Animation",
    "animation",
    "completion_times",
    "heat_map",
    "latency_curve",
    "matrix",
    "overview",
    "save",
    "stalls",
    "tail",
    "time_series",
]
