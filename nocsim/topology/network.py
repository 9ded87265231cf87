"""A topology as arrays: routers, their ports, and what each port is wired to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nocsim.errors import InputError
from nocsim.limits import MAX_PORTS
from nocsim.link import Link

Integers = NDArray[np.integer[Any]]
UNWIRED = -1


@dataclass(frozen=True)
class Grid:
    """The promise that routers are numbered x fastest over `shape`, one node each.

    Ports 2d and 2d + 1 face up and down dimension d, and the node's port is the last.
    """

    shape: tuple[int, ...]
    wraps: bool

    def coordinates(self, routers: Integers | int) -> tuple[Integers, ...]:
        return np.unravel_index(routers, self.shape, order="F")


@dataclass(frozen=True, eq=False)
class Network:
    """Ports are numbered through the whole network, router by router."""

    first_port: Integers
    """[routers + 1]: router r has the ports from first_port[r] up to first_port[r + 1]."""
    peer: Integers
    """[ports]: the other router's port on this port's link, or UNWIRED."""
    link: Integers
    """[ports]: the class, as an index into `links`, of the link that leaves by this port."""
    links: tuple[Link, ...]
    node_port: Integers
    """[nodes]: the port that each node hangs on."""
    node_shape: tuple[int, ...]
    """The radices in which traffic patterns read a node's number as coordinates."""
    position: NDArray[np.float32]
    """[routers, 2]: where plots draw each router."""
    grid: Grid | None = None

    @property
    def routers(self) -> int:
        return len(self.first_port) - 1

    @property
    def ports(self) -> int:
        return len(self.peer)

    @property
    def nodes(self) -> int:
        return len(self.node_port)

    @cached_property
    def router_of(self) -> Integers:
        """[ports]: the router that each port belongs to."""
        return np.repeat(np.arange(self.routers, dtype=np.int32), np.diff(self.first_port))

    def channels(self) -> tuple[Integers, Integers, Integers]:
        """Every one-way link between routers: its port, and the routers that it joins."""
        ports = np.flatnonzero(self.peer != UNWIRED).astype(np.int32)
        return ports, self.router_of[ports], self.router_of[self.peer[ports]]

    def matrix(self, weights: Integers | None = None) -> Any:
        """The sparse router-by-router matrix of `channels`; of parallel ones, the lightest."""
        from scipy.sparse import csr_array

        _, start, end = self.channels()
        if weights is None:
            weights = np.ones(len(start), np.int8)
        order = np.argsort(weights, kind="stable")
        pairs = start[order].astype(np.int64) * self.routers + end[order]
        kept = order[np.unique(pairs, return_index=True)[1]]
        return csr_array((weights[kept], (start[kept], end[kept])), shape=(self.routers,) * 2)


def wire(
    edges: Integers,
    edge_links: Integers,
    node_routers: Integers,
    node_links: Integers,
    links: Sequence[Link],
    position: NDArray[Any],
) -> Network:
    """Give out ports on any graph: at each router first its nodes, then its neighbours, ascending.

    `edges` is [edges, 2] routers, and `edge_links` is [edges, 2] indices into `links`, for the way
    there and the way back. `position` has a row for each router.
    """
    nodes = len(node_routers)
    owner = np.concatenate([node_routers, edges.ravel()])
    neighbour = np.concatenate([np.full(nodes, -1), edges[:, ::-1].ravel()])
    port = np.empty(len(owner), np.int32)
    port[np.lexsort((neighbour, owner))] = np.arange(len(owner))

    radix = np.bincount(owner, minlength=len(position))
    if radix.max() > MAX_PORTS:
        raise InputError(
            f"topology: router {radix.argmax()} has {radix.max()} ports, "
            f"but the limit is {MAX_PORTS}"
        )
    ends = port[nodes:].reshape(-1, 2)
    peer = np.full(len(port), UNWIRED, np.int32)
    peer[ends] = ends[:, ::-1]
    link = np.empty(len(port), np.int32)
    link[port] = np.concatenate([node_links, edge_links.ravel()])
    return Network(
        first_port=np.concatenate([[0], np.cumsum(radix)]),
        peer=peer,
        link=link,
        links=tuple(links),
        node_port=port[:nodes],
        node_shape=(nodes,),
        position=position.astype(np.float32),
    )
