"""Traffic: a class gives a `Pattern` of random sources and destinations, or a graph of messages."""

from nocsim.workload.background import Background
from nocsim.workload.base import Bursts, RandomTraffic, Shaper, Traffic
from nocsim.workload.bit_permutations import BitComplement, BitReversal, Shuffle, Transpose
from nocsim.workload.collective import Collective
from nocsim.workload.feedback import Feedback
from nocsim.workload.finite import Workload
from nocsim.workload.flow import Flow
from nocsim.workload.halo_exchange import HaloExchange
from nocsim.workload.host import Host
from nocsim.workload.hotspot import Hotspot
from nocsim.workload.incast import Incast
from nocsim.workload.matrix import Matrix, Pair
from nocsim.workload.messages import Messages
from nocsim.workload.mixture_of_experts import MixtureOfExperts
from nocsim.workload.mixtures import Asymmetric, Diagonal, NextGroup, RowToColumn, Taper
from nocsim.workload.multicast import Multicast
from nocsim.workload.poisson_flows import PoissonFlows
from nocsim.workload.random_permutation import RandomPermutation
from nocsim.workload.reply import Reply
from nocsim.workload.shifts import Neighbor, Tornado
from nocsim.workload.trace import Trace
from nocsim.workload.uniform import Uniform

__all__ = [
    "Asymmetric",
    "Background",
    "BitComplement",
    "BitReversal",
    "Bursts",
    "Collective",
    "Diagonal",
    "Feedback",
    "Flow",
    "HaloExchange",
    "Host",
    "Hotspot",
    "Incast",
    "Matrix",
    "Messages",
    "MixtureOfExperts",
    "Multicast",
    "Neighbor",
    "NextGroup",
    "Pair",
    "PoissonFlows",
    "RandomPermutation",
    "RandomTraffic",
    "Reply",
    "RowToColumn",
    "Shaper",
    "Shuffle",
    "Taper",
    "Tornado",
    "Trace",
    "Traffic",
    "Transpose",
    "Uniform",
    "Workload",
]
