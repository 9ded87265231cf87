"""Traffic: a class gives a `Pattern` of random sources and destinations, or a graph of messages."""

from nocsim.workload.background import Background
from nocsim.workload.base import Bursts, RandomTraffic, Shaper, Traffic
from nocsim.workload.bit_permutations import BitComplement, BitReversal, Shuffle, Transpose
from nocsim.workload.finite import Workload
from nocsim.workload.flow import Flow
from nocsim.workload.host import Host
from nocsim.workload.hotspot import Hotspot
from nocsim.workload.matrix import Matrix, Pair
from nocsim.workload.messages import Messages
from nocsim.workload.mixtures import Asymmetric, Diagonal, NextGroup, RowToColumn, Taper
from nocsim.workload.random_permutation import RandomPermutation
from nocsim.workload.reply import Reply
from nocsim.workload.shifts import Neighbor, Tornado
from nocsim.workload.uniform import Uniform

__all__ = [
    "Asymmetric",
    "Background",
    "BitComplement",
    "BitReversal",
    "Bursts",
    "Diagonal",
    "Flow",
    "Host",
    "Hotspot",
    "Matrix",
    "Messages",
    "Neighbor",
    "NextGroup",
    "Pair",
    "RandomPermutation",
    "RandomTraffic",
    "Reply",
    "RowToColumn",
    "Shaper",
    "Shuffle",
    "Taper",
    "Tornado",
    "Traffic",
    "Transpose",
    "Uniform",
    "Workload",
]
