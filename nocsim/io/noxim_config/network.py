"""Noxim's topologies and routing algorithms."""

from collections.abc import Callable
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_FLITS, MAX_ROUTERS
from nocsim.config.link import Link
from nocsim.io.document import Document
from nocsim.routing import (
    DimensionOrder,
    OddEven,
    Routing,
    RoutingFunction,
    ShortestPath,
    WestFirst,
)
from nocsim.topology import Graph, Mesh

MOST_DELTA_TILES = 2048
HANDSHAKE = Link(flits_per_cycle=0.5)
"""A sender waits for each flit's acknowledgement, so it sends in every other cycle."""

Wiring = Callable[[int, int, int, int], int]
"""From a switch's row and output, the rows of a stage and a shift, the row in the next stage.

The shift is the place of the destination's bit that this stage routes by, less one.
"""


def _butterfly(row: int, output: int, rows: int, shift: int) -> int:
    return row & ~(1 << shift) | output << shift


def _baseline(row: int, output: int, rows: int, shift: int) -> int:
    is_first_stage = 2 << shift == rows
    return _butterfly(row >> is_first_stage, output, rows, shift)


def _omega(row: int, output: int, rows: int, shift: int) -> int:
    return (2 * row + output) % rows


_WIRINGS = {"MESH": None, "BUTTERFLY": _butterfly, "BASELINE": _baseline, "OMEGA": _omega}


def read_topology(config: Document) -> Mesh | Graph:
    if wiring := config.choice("topology", _WIRINGS, "MESH"):
        tiles = config.integer("n_delta_tiles", 2, MOST_DELTA_TILES)
        if tiles.bit_count() > 1:
            raise config.refusal("n_delta_tiles", "it should be a power of two")
        return _delta_network(tiles, wiring)
    width, height = (config.integer(key, 2, MAX_ROUTERS) for key in ("mesh_dim_x", "mesh_dim_y"))
    if width * height > MAX_ROUTERS:
        raise InputError(
            f"mesh_dim_x and mesh_dim_y make {width * height:,} routers, "
            f"but the limit is {MAX_ROUTERS:,}"
        )
    return Mesh(shape=(width, height), link=HANDSHAKE, node_link=HANDSHAKE)


def _delta_network(tiles: int, wiring: Wiring) -> Graph:
    """Each tile's own router, and after those the switches, stage by stage."""
    rows, stages = tiles // 2, tiles.bit_length() - 1
    edges: list[Any] = [(tile, tiles + tile // 2) for tile in range(tiles)]
    for stage in range(stages - 1):
        first, shift = tiles + stage * rows, stages - 2 - stage
        edges += [
            (first + row, first + rows + wiring(row, output, rows, shift))
            for row in range(rows)
            for output in (0, 1)
        ]
    edges += [(tiles + (stages - 1) * rows + tile // 2, tile) for tile in range(tiles)]
    nodes = tuple(range(tiles))
    return Graph(edges=tuple(edges), nodes=nodes, one_way=True, link=HANDSHAKE, node_link=HANDSHAKE)


def read_routing(config: Document, topology: Mesh | Graph) -> Routing:
    if isinstance(topology, Graph):
        return config.choice("routing_algorithm", {"DELTA": ShortestPath()})
    routings: dict[str, Callable[[], Routing]] = {
        "XY": DimensionOrder,
        "WEST_FIRST": WestFirst,
        "ODD_EVEN": OddEven,
        "NORTH_LAST": lambda: RoutingFunction(function="nocsim:north_last"),
        "NEGATIVE_FIRST": lambda: RoutingFunction(function="nocsim:negative_first"),
        "DYAD": lambda: RoutingFunction(
            function="nocsim:dyad", parameters={"calm_credits": _calm_credits(config)}
        ),
    }
    if not isinstance(routing := config.choice("routing_algorithm", routings)(), DimensionOrder):
        _goes_by_buffers(config)  # under either, a head takes whichever way is free
    return routing


def _goes_by_buffers(config: Document) -> bool:
    return config.choice("selection_strategy", {"RANDOM": False, "BUFFER_LEVEL": True})


def _calm_credits(config: Document) -> int:
    """The fewest free places in a neighbour's buffer at which DyAD does not yet adapt.

    Under random selection Noxim's routers do not report their buffers, so it never adapts.
    """
    if not _goes_by_buffers(config):
        return 0
    depth = config.integer("buffer_depth", 1, MAX_FLITS)
    return depth - int(depth * config.real("dyad_threshold", 0, 1))
