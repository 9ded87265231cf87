"""Traffic: each class turns its settings into a `Pattern` of sources and destinations."""

from nocsim.workload.base import Bursts, Shaper, Traffic
from nocsim.workload.bit_permutations import BitComplement, BitReversal, Shuffle, Transpose
from nocsim.workload.flow import Flow
from nocsim.workload.hotspot import Hotspot
from nocsim.workload.random_permutation import RandomPermutation
from nocsim.workload.shifts import Neighbor, Tornado
from nocsim.workload.uniform import Uniform

__all__ = [
    "BitComplement",
    "BitReversal",
    "Bursts",
    "Flow",
    "Hotspot",
    "Neighbor",
    "RandomPermutation",
    "Shaper",
    "Shuffle",
    "Tornado",
    "Traffic",
    "Transpose",
    "Uniform",
]
