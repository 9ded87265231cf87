"""How much memory a scenario needs."""

from nocsim.engine.ports import Ports
from nocsim.errors import InputError
from nocsim.scenario import Scenario
from nocsim.workload import Flow
from nocsim_kernels import layout

PROGRAM_BYTES = 250_000_000
BYTES_BESIDE_EACH_PORT = 80
"""The network's arrays, mailboxes, and the result's table of links."""


def least_bytes(scenario: Scenario) -> int:
    """All but the depth of the buffers, which is known only once the network is built."""
    size, vcs = scenario.topology.size(), scenario.router.vcs
    vc_records = (1 << (vcs - 1).bit_length()) * layout.VC.itemsize
    port = layout.PORT.itemsize + BYTES_BESIDE_EACH_PORT + vc_records + vcs * layout.HEADER.itemsize
    sources = sum(1 if isinstance(each, Flow) else size.nodes for each in scenario.traffic)
    source = 2 * (layout.SOURCE.itemsize + 2 * layout.CURSOR.itemsize)
    return PROGRAM_BYTES + (size.ports + size.nodes) * port + sources * source


def state_bytes(scenario: Scenario, ports: Ports) -> int:
    slots = int(ports.kinds["header_slots"][ports.kind].sum(dtype="i8"))
    vcs = scenario.router.vcs
    further_bytes = max(slots - len(ports.kind), 0) * vcs * layout.HEADER.itemsize
    return least_bytes(scenario) + further_bytes


def require_numbers_to_fit(scenario: Scenario, ports: Ports) -> None:
    """The kernels number VCs and header slots in 32 bits."""
    slots = int(ports.kinds["header_slots"][ports.kind].sum(dtype="i8")) * scenario.router.vcs
    if slots >= 2**30:
        raise InputError(
            f"the buffers hold {slots:,} packets, but the limit is {2**30:,}; "
            "lower router.vcs or router.buffer_flits"
        )
