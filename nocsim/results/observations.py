"""What telemetry recorded. Each table is a group under `telemetry` in the result file."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from nocsim.base.errors import InputError
from nocsim.results.tables import Column

STALL_CAUSES = {
    "no_credit": "no credit",
    "no_vc": "no free VC",
    "lost_switch": "lost the switch",
    "link_busy": "the link is busy",
}
"""The columns of stalls, each in words."""


@dataclass(frozen=True, eq=False)
class LinkStallTable:
    """A row for each of `tables.links`. A stall is a cycle that one VC waits, in the window."""

    no_credit: Annotated[Column, "cycles", "stalls with a VC of this link, and no credit for it"]
    no_vc: Annotated[Column, "cycles", "stalls of heads that wanted a VC of this link"]
    lost_switch: Annotated[Column, "cycles", "stalls of flits that another was chosen over"]
    link_busy: Annotated[Column, "cycles", "stalls while a narrow or lossy link could take no flit"]
    buffered: Annotated[Column, "flit cycles", "flits in the VCs at its far end, summed over time"]
    fullest: Annotated[Column, "flits", "the most that one of those VCs held"]
    queued: Annotated[Column, "flit cycles", "flits in its output queue, summed over time"]


@dataclass(frozen=True, eq=False)
class NodeStallTable(LinkStallTable):
    """A row for each node. Stalls are on the link to it, and buffers at the end of that from it."""

    source_queue: Annotated[Column, "cycles", "that the packets which it began had waited in it"]


@dataclass(frozen=True, eq=False)
class WindowTable:
    """A row for each window of the whole run, and a column for each class."""

    start: Annotated[Column, "cycles", "one column: its first cycle"]
    cycles: Annotated[Column, "cycles", "one column: its length, which is less in the last"]
    created: Annotated[Column, "flits", "created in it"]
    injected: Annotated[Column, "flits", "sent into the network in it"]
    delivered: Annotated[Column, "flits", "arrived in it"]
    packets: Annotated[Column, "packets", "whose tail arrived in it"]
    latency_sum: Annotated[Column, "cycles", "of those packets"]
    link_flits: Annotated[Column, "flits", "a column for each link, or none without link_windows"]


@dataclass(frozen=True, eq=False)
class MatrixTable:
    """[source, destination], of the measured packets that arrived."""

    nodes_per_row: Annotated[Column, "nodes", "one number: node n is in row n // nodes_per_row"]
    packets: Annotated[Column, "packets", "that arrived"]
    flits: Annotated[Column, "flits", "in those packets"]
    latency_sum: Annotated[Column, "cycles", "of those packets"]


@dataclass(frozen=True, eq=False)
class PacketTable:
    """A row for each packet of the whole run, by arrival."""

    arrived: Annotated[Column, "cycles", "when its tail arrived"]
    destination: Annotated[Column, "node", "where it went"]
    source: Annotated[Column, "node", "where it came from"]
    traffic_class: Annotated[Column, "class", "its row among the classes"]
    created: Annotated[Column, "cycles", "with its source and class, its identity"]
    injected: Annotated[Column, "cycles", "when its head entered the network"]
    hops: Annotated[Column, "hops", "links between routers that it crossed"]
    flits: Annotated[Column, "flits", "its length"]


@dataclass(frozen=True, eq=False)
class HopTable:
    """A row each time that a traced packet's head left a node or router, or its tail arrived."""

    cycle: Annotated[Column, "cycles", "when that was"]
    source: Annotated[Column, "node", "where the packet came from"]
    traffic_class: Annotated[Column, "class", "its row among the classes"]
    created: Annotated[Column, "cycles", "with its source and class, its identity"]
    destination: Annotated[Column, "node", "where it was going"]
    router: Annotated[Column, "router", "that it left; -1 at its source, -2 at its destination"]
    next_router: Annotated[Column, "router", "that it went to, or -2 for its destination"]
    vc: Annotated[Column, "VC", "that it took"]
    link_cycles: Annotated[Column, "cycles", "from then to the far end, without retries"]
    waiting_flits: Annotated[Column, "flits", "left in the router that wanted the same link"]
    link_flits: Annotated[Column, "flits", "that the link had carried so far"]


AT_SOURCE, AT_DESTINATION = -1, -2


@dataclass(frozen=True, eq=False)
class Observations:
    """The tables of telemetry. Each is None unless the scenario's `telemetry` asked for it.

    Windows, packets and hops are mapped from disk, so they take memory only as they are read.
    """

    link_stalls: LinkStallTable | None = None
    node_stalls: NodeStallTable | None = None
    windows: WindowTable | None = None
    matrix: MatrixTable | None = None
    packets: PacketTable | None = None
    hops: HopTable | None = None


_SETTINGS = {
    "windows": "window_cycles = 100, or another length",
    "link_windows": "link_windows = true and telemetry.window_cycles = 100, or so",
    "matrix": "matrix = true",
    "packets": "packets = true",
    "hops": "traced_fraction = 0.01, or another share",
    "stalls": "stalls = true",
}
Table = TypeVar("Table")


def recorded(table: Table | None, name: str, user: str = "plot") -> Table:
    """A table of telemetry, or an InputError with the setting that records it."""
    if table is None:
        cure = f"run with telemetry.{_SETTINGS[name]}"
        raise InputError(f"this {user} needs telemetry that was off; {cure}")
    return table
