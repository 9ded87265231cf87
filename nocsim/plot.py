"""Plots, drawn from a result or its file alone.

Each draws on the Matplotlib Axes that it is given, or on a new one, and returns that.
"""

from nocsim.ui.plots import *  # noqa: F403
from nocsim.ui.plots import __all__ as __all__
