"""Shortest paths from a table."""

from typing import Literal

import numpy as np

from nocsim.limits import require_memory
from nocsim.routing.base import Routes, Routing, vc_range
from nocsim.topology import Topology
from nocsim.topology.network import Integers, Network
from nocsim_kernels.layout import TABLE

ENTRIES_AT_ONCE = 2**21


class ShortestPath(Routing):
    """Follow the path of least link latency, on any VC. Nothing keeps this from deadlock.

    Each router uses its own Dijkstra tree, which settles the lowest number first and keeps the
    first predecessor, so ties fall as they do in BookSim.
    """

    kind: Literal["shortest_path"] = "shortest_path"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        routers = network.routers
        require_memory(2 * routers**2, f"a shortest-path table for {routers:,} routers")
        table = np.zeros((routers, routers), np.uint16)
        most_hops, step = 0, max(1, ENTRIES_AT_ONCE // network.ports)
        for first in range(0, routers if routers > 1 else 0, step):
            roots = np.arange(first, min(first + step, routers))
            ports, hops = _first_ports(network, roots)
            table[:, roots], most_hops = ports.T, max(most_hops, hops)
        return Routes(TABLE, most_hops, vc_range(0, vcs), table=table.ravel(), safe=False)


def _first_ports(network: Network, roots: Integers) -> tuple[Integers, int]:
    """[roots, routers]: the port by which each root's tree reaches a router; and the most hops."""
    from scipy.sparse.csgraph import dijkstra

    ports, start, end = network.channels()
    latency = np.array([link.latency_cycles for link in network.links])[network.link[ports]]
    distance = dijkstra(network.matrix(latency), indices=roots).astype(np.int64)

    # Of the links that end a shortest path, keep the one whose start is settled first.
    by_end = np.argsort(end, kind="stable")
    ports, start, end, latency = ports[by_end], start[by_end], end[by_end], latency[by_end]
    order = (latency.max() - latency) << 32 | ports
    order = np.where(distance[:, start] + latency == distance[:, end], order, 2**63 - 1)
    groups = np.searchsorted(end, np.arange(network.routers))
    last_port = np.minimum.reduceat(order, groups, axis=1) & 0xFFFFFFFF
    rows, everyone = np.arange(len(roots))[:, None], np.arange(network.routers)
    last_port[rows[:, 0], roots] = network.first_port[roots]

    # Jump up each tree, twice as far each time, to the routers next to its root.
    parent = network.router_of[last_port]
    branch = np.where(parent == roots[:, None], everyone, parent)
    hops = (branch != everyone).astype(np.int64)
    while not np.array_equal(further := branch[rows, branch], branch):
        hops, branch = hops + hops[rows, branch], further
    return last_port[rows, branch] - network.first_port[roots, None], int(hops.max()) + 1
