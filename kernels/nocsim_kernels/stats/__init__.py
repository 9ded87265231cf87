"""Histograms and logs. Nothing here writes to the network, so recording never changes a result."""
