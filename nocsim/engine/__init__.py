"""The engine: from a scenario to state arrays, through the kernels, to a result."""
