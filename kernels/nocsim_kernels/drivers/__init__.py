"""The loops that step a network, on a CPU and on a GPU."""
