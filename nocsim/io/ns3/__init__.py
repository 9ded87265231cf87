"""The files of the ns-3 RDMA simulators of HPCC and SimAI."""

from nocsim.io.ns3.scenario import looks_like_ns3 as looks_like_ns3
from nocsim.io.ns3.scenario import read_ns3 as read_ns3
