"""The back ends, which hold a run's state and step it on a CPU or a GPU."""
