"""How much memory a scenario needs."""

from nocsim.errors import InputError
from nocsim.plan.ports import Ports
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.workload import Flow
from nocsim_kernels import layout

PROGRAM_BYTES = 250_000_000
BYTES_A_MESSAGE = 120
"""Its record, its row of the graph, and what is needed for a while to make and to sum them."""
BYTES_BESIDE_EACH_PORT = 80
"""The network's arrays, mailboxes, and the result's table of links."""


def vc_bits(vcs: int) -> int:
    """Every port has records for a power of two of VCs."""
    return (vcs - 1).bit_length()


def _bytes(scenario: Scenario, ports: int, nodes: int, vcs: int, header_slots: int) -> int:
    port = layout.PORT.itemsize + BYTES_BESIDE_EACH_PORT + (layout.VC.itemsize << vc_bits(vcs))
    sources = sum(1 if isinstance(each, Flow) else nodes for each in scenario.traffic)
    source = 2 * (layout.SOURCE.itemsize + 2 * layout.CURSOR.itemsize)
    return PROGRAM_BYTES + ports * port + header_slots * layout.HEADER.itemsize + sources * source


def least_bytes(scenario: Scenario) -> int:
    """What is certain before the network is built."""
    _, ports, nodes = scenario.topology.size()
    return _bytes(scenario, ports + nodes, nodes, vcs=1, header_slots=ports + nodes)


def state_bytes(scenario: Scenario, network: Network, ports: Ports) -> int:
    slots = int(ports.header_slots.sum(dtype="i8"))
    return _bytes(scenario, len(ports.peer), network.nodes, network.most_vcs, slots)


def require_numbers_to_fit(network: Network, ports: Ports) -> None:
    """The kernels number VCs and header slots in 32 bits."""
    most = max(ports.header_slots.sum(dtype="i8"), len(ports.peer) << vc_bits(network.most_vcs))
    if most >= 2**31:
        raise InputError(
            f"the buffers need room for {most:,} packets, but the limit is {2**31 - 1:,}; "
            "lower router.vcs or router.buffer_flits"
        )
