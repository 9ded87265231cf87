"""A config's topology and routing."""

import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from nocsim.errors import InputError
from nocsim.formats.booksim.config import Config
from nocsim.formats.graph import read_wiring
from nocsim.limits import MAX_PORTS, MAX_ROUTERS
from nocsim.link import Link
from nocsim.routing import (
    XYYX,
    DimensionOrder,
    MinimalAdaptive,
    NearestCommonAncestor,
    Routing,
    ShortestPath,
)
from nocsim.text.file import located
from nocsim.topology import FatTree, Graph, Mesh, Topology, Torus

MAX_DIMENSIONS = 22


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


def _anynet(config: Config) -> Graph:
    path = _network_file(config)
    with located("network_file"):
        return Graph.from_dict(read_wiring(path, named_in=config.file).graph_fields())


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


class _Function(NamedTuple):
    """A routing function."""

    routing: Callable[[], Routing]
    least_vcs: int = 1
    halves_vcs: bool = False


class _Family(NamedTuple):
    build: Callable[[Config], Topology]
    functions: dict[str, _Function]


_FAMILIES = {
    "mesh": _Family(
        _mesh,
        {
            "dor": _Function(DimensionOrder),
            "dim_order": _Function(DimensionOrder),
            "xy_yx": _Function(XYYX, least_vcs=2, halves_vcs=True),
            "min_adapt": _Function(MinimalAdaptive, least_vcs=2),
        },
    ),
    "torus": _Family(
        _torus,
        {
            "dim_order": _Function(DimensionOrder, least_vcs=2, halves_vcs=True),
            "dor": _Function(DimensionOrder, least_vcs=2, halves_vcs=True),
            "min_adapt": _Function(MinimalAdaptive, least_vcs=3),
        },
    ),
    "fattree": _Family(_fat_tree, {"nca": _Function(NearestCommonAncestor)}),
    "anynet": _Family(_anynet, {"min": _Function(ShortestPath)}),
}


def read_topology(config: Config) -> Topology:
    return config.choice("topology", _FAMILIES).build(config)


def read_routing(config: Config, vcs: int) -> Routing:
    functions = config.choice("topology", _FAMILIES).functions
    with located(config.quote("topology")):
        if "routing_function" not in config:
            raise InputError(f"routing_function is missing; choose from {', '.join(functions)}")
        function = config.choice("routing_function", functions)
    setting = f"{config.quote('routing_function')} with {config.quote('topology')}"
    if vcs < function.least_vcs:
        raise config.refusal("num_vcs", f"{setting} needs {function.least_vcs}")
    if function.halves_vcs and vcs % 2:
        config.note(
            f"num_vcs = {vcs} is odd, and {setting} has two classes of VCs: nocsim gives the "
            "middle VC to the lower class, where BookSim shares it and can deadlock"
        )
    if function.routing is MinimalAdaptive:
        config.note(
            "routing_function = min_adapt really adapts in nocsim, and takes an adaptive VC only "
            "when it is empty or the whole packet fits, so results under load differ from BookSim's"
        )
    return function.routing()
