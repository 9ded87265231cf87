"""A config's topology."""

import math
import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_PORTS, MAX_ROUTERS
from nocsim.config.link import Link
from nocsim.files.text import located
from nocsim.io.booksim.config import Config
from nocsim.io.graph import read_graph
from nocsim.topology import (
    Butterfly,
    ConcentratedMesh,
    Dragonfly,
    FatTree,
    FlattenedButterfly,
    Graph,
    Mesh,
    Topology,
    Torus,
)

MAX_DIMENSIONS = 22
DRAGONFLY_LOCAL_CYCLES, DRAGONFLY_GLOBAL_CYCLES = 10, 100


def _shape(config: Config) -> tuple[int, ...]:
    k, n = config.integer("k", 1, MAX_ROUTERS), config.integer("n", 1, MAX_DIMENSIONS)
    _require_within_limit(k**n, k, n)
    return (k,) * n


def _require_within_limit(routers: int, k: int, n: int) -> None:
    if routers > MAX_ROUTERS:
        raise InputError(
            f"k = {k} and n = {n} make {routers:,} routers, but the limit is {MAX_ROUTERS:,}"
        )


def _mesh(config: Config) -> Mesh:
    return Mesh(shape=_shape(config))


def _torus(config: Config) -> Torus:
    # Folding a ring onto a chip makes each link twice as long.
    link = Link(latency_cycles=2 if config.flag("use_noc_latency") else 1)
    return Torus(shape=_shape(config), link=link)


def _fat_tree(config: Config) -> FatTree:
    n = config.integer("n", 1, MAX_DIMENSIONS)
    k = config.integer("k", 2, MAX_PORTS if n == 1 else MAX_PORTS // 2)
    _require_within_limit(n * k ** (n - 1), k, n)
    return FatTree(arity=k, levels=n)


def _butterfly(config: Config) -> Butterfly:
    n = config.integer("n", 1, MAX_DIMENSIONS)
    k = config.integer("k", 2, MAX_PORTS if n == 1 else MAX_PORTS // 3)
    _require_within_limit((n - 1) * k ** (n - 1), k, n)
    return Butterfly(arity=k, stages=n)


def _concentration(config: Config, router_ports: int) -> dict[str, Any]:
    c, xr, yr = (config.integer(key, 1, MAX_PORTS) for key in ("c", "xr", "yr"))
    if c != xr * yr:
        raise config.refusal(
            "c",
            f"xr = {xr} and yr = {yr} make {xr * yr} nodes a router; set them so that they agree",
        )
    if (ports := c + router_ports) > MAX_PORTS:
        raise config.refusal(
            "c", f"with k and n a router has {ports:,} ports of at most {MAX_PORTS}"
        )
    return {"concentration": (xr, yr), "cycles_per_pitch": int(config.flag("use_noc_latency"))}


def _sides(config: Config) -> tuple[int, int]:
    return config.integer("x", 1, MAX_ROUTERS), config.integer("y", 1, MAX_ROUTERS)


def _require_square(config: Config, k: int) -> None:
    """BookSim builds k by k routers, and reads x and y only to assert that they are equal."""
    x, y = _sides(config)
    if all(side == k for key, side in (("x", x), ("y", y)) if key in config):
        return
    if x != y:
        raise InputError(
            f"x = {x} and y = {y}, but a cmesh is k by k routers, as in BookSim; set both to "
            f"k = {k}, and for an oblong one add --set 'topology.shape=[{x},{y}]'"
        )
    config.note(f"x = {x} and y = {y} do not size a cmesh: it has k by k routers, as in BookSim")


def _concentrated_mesh(config: Config) -> ConcentratedMesh:
    if len(shape := _shape(config)) != 2:
        raise config.refusal("n", "a cmesh has two dimensions; set it to 2")
    _require_square(config, shape[0])
    # Links that the routing never takes are left out.
    express = shape[0] > 3 and not config.text("routing_function").lower().endswith("no_express")
    if express and shape[0] % 2:
        config.note(f"k = {shape[0]} is odd: nocsim pairs up express links, which BookSim miswires")
    if express and shape[0] > 4 and config.text("routing_function").lower() == "xy_yx":
        config.note(
            f"routing_function = xy_yx with k = {shape[0]} takes an express link only where that "
            "does not overshoot; BookSim's packets can go to and fro on one for ever"
        )
    return ConcentratedMesh(shape=shape, express=express, **_concentration(config, 4))


def _flattened_butterfly(config: Config) -> FlattenedButterfly:
    """The routers lie in rows of x, whatever k and n are."""
    shape = _shape(config)
    fields = _concentration(config, sum(shape) - len(shape))
    routers = math.prod(shape)
    x, y = _sides(config)
    # BookSim asserts that y equals x, however many rows there are.
    counts_rows = "y" in config and y != x
    if routers < x and fields["concentration"][1] == 1:
        x = routers
    if routers % x:
        raise config.refusal("x", f"rows of that length do not hold {routers} routers; set it to k")
    floor = (x, routers // x)
    if counts_rows and y != floor[1]:
        raise config.refusal(
            "y", f"{routers} routers in rows of x = {x} make {floor[1]} rows; change x or y"
        )
    return FlattenedButterfly(shape=shape, floor=None if floor == shape else floor, **fields)


def _dragonfly(config: Config) -> Dragonfly:
    if config.integer("n", 1, MAX_DIMENSIONS) != 1:
        raise config.refusal("n", "a dragonfly's groups have one dimension; set it to 1")
    k = config.integer("k", 1, MAX_PORTS // 4)
    _require_within_limit(2 * k * (2 * k * k + 1), k, 1)
    return Dragonfly(
        routers_per_group=2 * k,
        nodes_per_router=k,
        global_links=k,
        link=Link(latency_cycles=DRAGONFLY_LOCAL_CYCLES),
        global_link=Link(latency_cycles=DRAGONFLY_GLOBAL_CYCLES),
    )


def _anynet(config: Config) -> Graph:
    path = _network_file(config)
    with located("network_file"):
        return read_graph(path)


def _network_file(config: Config) -> Path:
    """The path may be relative to any folder, or from another machine."""
    if not (name := config.text("network_file")):
        raise config.refusal("topology", "network_file is missing; add the anynet file's path")
    folder, written = config.file.path.parent, Path(name.replace("\\", "/"))
    places = dict.fromkeys([folder / written, written, folder / PureWindowsPath(name).name])
    if found := next(filter(os.path.isfile, places), None):
        return found
    tried = ", ".join(map(str, places))
    raise config.refusal(
        "network_file", f"there is no such file (tried {tried}); put it beside the config"
    )


_TOPOLOGIES: dict[str, Callable[[Config], Topology]] = {
    "mesh": _mesh,
    "torus": _torus,
    "cmesh": _concentrated_mesh,
    "fattree": _fat_tree,
    "fly": _butterfly,
    "flatfly": _flattened_butterfly,
    "dragonflynew": _dragonfly,
    "anynet": _anynet,
}


def read_topology(config: Config) -> Topology:
    topology = config.choice("topology", _TOPOLOGIES)(config)
    if config.integer("limit", 0, 2**31) not in (0, nodes := topology.size().nodes):
        raise config.refusal("limit", f"nocsim uses all {nodes} nodes; set it to 0")
    return topology
