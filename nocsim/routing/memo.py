"""The latest searches for routes, kept because the points of a sweep mostly have one network."""

import hashlib
from collections.abc import Callable

import numpy as np

from nocsim.routing.base import Routes
from nocsim.routing.link_ratings import Layering, Links, rate_links
from nocsim.topology.network import Network

Search = Callable[[Network, Links, int], Routes]

MOST_ROUTES, MOST_BYTES = 64, 2**27
"""What is kept beside the latest."""
_kept: dict[tuple[object, ...], Routes] = {}


def searched(search: Search, network: Network, vcs: int, layering: Layering) -> Routes:
    links, digest = rate_links(network, layering), hashlib.sha256()
    wiring = network.first_port, network.peer, network.inputs_only, network.node_port
    for each in (*wiring, network.alive, network.cell, network.die, *map(np.asarray, links)):
        digest.update(repr(each.shape).encode() + each.tobytes())
    key = search, digest.digest(), vcs, network.most_vcs, network.has_shared_buffers
    routes = _kept.pop(key, None) or search(network, links, vcs)
    while len(_kept) > MOST_ROUTES or sum(each.nbytes for each in _kept.values()) > MOST_BYTES:
        del _kept[next(iter(_kept))]
    _kept[key] = routes
    return routes
