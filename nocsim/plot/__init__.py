"""Plots, drawn from a result alone."""

from nocsim.plot.figures import overview

__all__ = ["overview"]
