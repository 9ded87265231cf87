"""What every other package builds on: errors, limits, the base of all settings, and signals."""
