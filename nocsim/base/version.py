"""The version of nocsim."""

__version__ = "0.1.0"
