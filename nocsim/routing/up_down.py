"""Up*/down* routing, which is safe on any connected graph."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from nocsim.routing.base import Routes, Routing, vc_range
from nocsim.routing.legal_hops import legal_hops
from nocsim.routing.paths import longest
from nocsim.routing.stages import central_routers
from nocsim.routing.tiers import clos_routes, fits_a_table, tiered_routes
from nocsim.topology import Topology
from nocsim.topology.network import Integers, Network
from nocsim_kernels.routing.relations.up_down import up_down, up_down_tree
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.routing import LABEL

MOST_FOR_A_TABLE = 2048


class UpDown(Routing):
    """Never go up after going down, where up is towards the top tier of switches or a central root.

    With tiers, or up to 2,048 routers, a packet takes any of the shortest such routes. Otherwise
    there is no table: it climbs until it is beside the spanning tree's branch to its destination.
    """

    kind: Literal["up_down"] = "up_down"

    def routes(self, topology: Topology, network: Network, vcs: int) -> Routes:
        self.require_two_way(topology, network)
        if not (tiers := topology.tiers()):
            return clos_routes(network, vcs) or from_a_root(network, vcs)
        fits = fits_a_table(network)
        if fits and (routes := tiered_routes(tiers, network, vcs)):
            return routes
        why = "some nodes have no route up and then down" if fits else "it is too large"
        warning = (
            f"routing does not follow the tiers of this {topology.kind}, because {why}; "
            "it is up*/down* from one root, which is not always minimal"
        )
        return replace(from_a_root(network, vcs), warnings=(warning,))


def from_a_root(network: Network, vcs: int) -> Routes:
    label, height = _spanning_tree(network)
    grid: dict[str, Any] = {
        "axes": network.box or (),
        "wraps": bool(network.grid and network.grid.wraps),
    }
    if network.routers > MOST_FOR_A_TABLE:
        return Routes(up_down_tree, 2 * height, vc_range(0, vcs), label=label, **grid)
    table = legal_hops(network, label["rank"], network.routers)
    most_hops = longest(table[..., 0])
    return Routes(up_down, most_hops, vc_range(0, vcs), table=table.ravel(), label=label, **grid)


def _in_one_part(network: Network) -> Any:
    """Its matrix, with a made-up link to each further part, so that one tree spans them all."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    matrix, live = network.matrix().astype(float), np.flatnonzero(network.alive)
    part = connected_components(matrix, directed=False)[1]
    first, *others = live[np.unique(part[live], return_index=True)[1]]
    if not others:
        return matrix
    bridges = csr_array((np.ones(len(others)), ([first] * len(others), others)), shape=matrix.shape)
    return matrix + bridges + bridges.T


def _spanning_tree(network: Network) -> tuple[Array, int]:
    """Label a breadth-first tree. Return its height too."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, depth_first_order, dijkstra

    matrix = _in_one_part(network)
    root = central_routers(matrix, np.where(network.alive, 0, 1))[0]
    order, parent = breadth_first_order(matrix, root)
    label, count = np.zeros(network.routers, LABEL), len(order)
    label["rank"][order] = np.arange(count)

    def preorder(number: Integers) -> Integers:
        """Each router's place in a walk that takes children in the order of their `number`."""
        ends = number[parent[order[1:]]], number[order[1:]]
        tree = csr_array((np.ones(count - 1), ends), shape=matrix.shape)
        place = np.zeros(network.routers, np.int64)
        place[depth_first_order(tree, number[root], return_predecessors=False)] = np.arange(count)
        return np.asarray(place[number[order]])

    # What is not in a router's subtree is above it, or before it in one of the two opposite walks.
    depth = dijkstra(matrix, indices=root, unweighted=True)[order].astype(np.int64)
    numbers = np.arange(network.routers)
    label["first"][order] = preorder(numbers)
    label["stop"][order] = count + depth - preorder(numbers[::-1])
    return label, int(depth.max())
