"""Refusing a network that has come apart."""

import numpy as np

from nocsim.errors import InputError
from nocsim.topology.base import Topology
from nocsim.topology.network import Network

NAMED = 4


def require_connected(topology: Topology, network: Network) -> None:
    if network.grid:
        return
    from scipy.sparse.csgraph import connected_components

    count, part = connected_components(network.matrix())
    if count == 1:
        return
    sizes = np.bincount(part)

    def describe(index: int) -> str:
        names = [topology.router_name(router) for router in np.flatnonzero(part == index)[:NAMED]]
        more = f" and {sizes[index] - NAMED:,} more" if sizes[index] > NAMED else ""
        return f"[{', '.join(names)}{more}]"

    parts = " and ".join(describe(index) for index in np.argsort(-sizes, kind="stable")[:NAMED])
    raise InputError(
        f"the network is not connected: it falls into {count:,} parts, "
        f"{'among them' if count > NAMED else 'with the routers'} {parts}; link them"
    )
