"""ASTRA-sim's network, system, groups and remote memory, with a Chakra trace as the workload."""

from nocsim.io.astra_sim.files import is_workload, looks_like_astra_sim
from nocsim.io.astra_sim.scenario import read_astra_sim

__all__ = ["is_workload", "looks_like_astra_sim", "read_astra_sim"]
