"""Cutting a network into tiles, and sharing them out among threads."""

import numpy as np

from nocsim.engine.state.links import Links
from nocsim.topology.network import Integers, Network
from nocsim.topology.ports import Ports
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state.network import CREDITS, FLITS, TILE

FEWEST_TILE_PORTS, MOST_TILE_PORTS = 320, 2560
"""The bounds on a tile: large enough for long loops, and small enough to stay in the cache."""
TILES = 512
"""The number of tiles to aim for. A larger network has a lighter load, and so larger tiles."""
PORTS_PER_THREAD = 1280
"""The fewest ports for a thread. With fewer, it spends more on synchronising than it saves."""


def useful_threads(network: Network) -> int:
    """The threads that a network keeps busy, within the process's cores and container's quota."""
    if (wanted := network.ports // PORTS_PER_THREAD) < 2:
        return 1
    import loky  # only here, as it would slow the start of a small run

    return min(wanted, int(loky.cpu_count()))


def cut(network: Network, threads: int, tile_ports: int | None, multiple: int = 1) -> Integers:
    """The first router of each tile, and then the end. Threads get equally many if they can."""
    tile_ports = tile_ports or min(max(network.ports // TILES, FEWEST_TILE_PORTS), MOST_TILE_PORTS)
    tiles = -(-network.ports // (tile_ports * threads)) * threads
    firsts = np.searchsorted(network.first_port, np.arange(tiles) * network.ports // tiles)
    firsts = np.minimum(-(-firsts // multiple) * multiple, network.routers)
    return np.unique([*firsts, network.routers])


def lay_tiles(network: Network, ports: Ports, links: Links, bounds: Integers, vcs: int) -> Array:
    tile = np.zeros(len(bounds) - 1, TILE)
    router_ports = network.first_port[bounds]
    node_ports = network.ports + np.searchsorted(network.node_port[ports.nodes], router_ports)
    lane_keys = links.lane_signal * len(ports.peer) + links.lane["receiver"]
    for inbox, signal, edges in (
        (tile["flits"], FLITS, router_ports),
        (tile["credits"], CREDITS, router_ports),
        (tile["node_flits"], FLITS, node_ports),
        (tile["node_credits"], CREDITS, node_ports),
    ):
        lanes = np.searchsorted(lane_keys, signal * len(ports.peer) + edges)
        inbox["signal"], inbox["first_port"], inbox["stop_port"] = signal, edges[:-1], edges[1:]
        inbox["first_lane"], inbox["stop_lane"] = lanes[:-1], lanes[1:]
        retries = np.searchsorted(links.retry["port"], edges)
        inbox["first_retry"], inbox["stop_retry"] = retries[:-1], retries[1:]
    # A filter writes one entry beyond those that it keeps, so each tile has one to spare.
    first_entry = router_ports[:-1] * vcs + np.arange(len(tile))
    for field in TILE.names or ():
        if field == "first_entry" or field.endswith("_end"):
            tile[field] = first_entry
    return tile
