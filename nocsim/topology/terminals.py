"""Giving each node more links to its router."""

from dataclasses import replace

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_PORTS
from nocsim.topology.network import UNWIRED, Network


def with_node_ports(network: Network, ports: int) -> Network:
    """The new ports come last at each router, so that routings count the others as before."""
    if ports == 1:
        return network
    added = np.bincount(network.node_router, minlength=network.routers) * (ports - 1)
    shift = np.append(0, added.cumsum())
    first_port = network.first_port + shift
    if (radix := np.diff(first_port)).max() > MAX_PORTS:
        raise InputError(
            f"endpoint.ports = {ports} gives router {radix.argmax()} {radix.max()} ports, "
            f"but the limit is {MAX_PORTS}"
        )
    moved = (np.arange(network.ports) + shift[network.router_of]).astype(np.int32)
    further = np.empty((network.nodes, ports - 1), np.int32)
    by_router = np.argsort(network.node_router, kind="stable")
    further[by_router] = np.setdiff1d(np.arange(first_port[-1]), moved).reshape(further.shape)

    peer, link = np.full(first_port[-1], UNWIRED, np.int32), np.zeros(first_port[-1], np.int32)
    peer[moved] = np.where(network.peer == UNWIRED, UNWIRED, moved[network.peer])
    link[moved], link[further] = network.link, network.link[network.node_port, None]
    return replace(
        network,
        first_port=first_port,
        peer=peer,
        link=link,
        node_port=moved[network.node_port],
        inputs_only=moved[network.inputs_only],
        further_ports=further.T.ravel(),
    )
