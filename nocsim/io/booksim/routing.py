"""A config's routing."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from nocsim.files.text import located
from nocsim.io.booksim.config import Config
from nocsim.io.booksim.requests import require_ranges_to_hold
from nocsim.routing import (
    XYYX,
    DestinationTag,
    DimensionOrder,
    Hierarchical,
    MinimalAdaptive,
    NearestCommonAncestor,
    Romm,
    Routing,
    ShortestPath,
    Ugal,
    Valiant,
)


class _Function(NamedTuple):
    """A routing function."""

    routing: Callable[[], Routing]
    least_vcs: int = 1
    splits_vcs: bool = False
    """Into as many classes as `least_vcs`."""
    difference: str | None = None


_MIN_ADAPT = (
    "really adapts in nocsim, and takes an adaptive VC only when it is empty or the whole packet "
    "fits, so results under load differ from BookSim's"
)
_VALIANT_ON_RINGS = "keeps a packet's class of VCs along a ring, which BookSim leaves undefined"
_XY_YX = _Function(XYYX, 2, splits_vcs=True)
_ADAPTIVE_XY_YX = _Function(partial(XYYX, adaptive=True), 2, splits_vcs=True)
_ROUND_RINGS = _Function(DimensionOrder, 2, splits_vcs=True)

FUNCTIONS = {
    "mesh": {
        "dor": _Function(DimensionOrder),
        "dim_order": _Function(DimensionOrder),
        "xy_yx": _XY_YX,
        "adaptive_xy_yx": _ADAPTIVE_XY_YX,
        "min_adapt": _Function(MinimalAdaptive, 2, difference=_MIN_ADAPT),
        "romm": _Function(Romm, 2, splits_vcs=True),
        "valiant": _Function(Valiant, 2, splits_vcs=True),
    },
    "torus": {
        "dim_order": _ROUND_RINGS,
        "dor": _ROUND_RINGS,
        "min_adapt": _Function(MinimalAdaptive, 3, difference=_MIN_ADAPT),
        "valiant": _Function(Valiant, 4, splits_vcs=True, difference=_VALIANT_ON_RINGS),
    },
    "cmesh": {
        "dor": _Function(DimensionOrder),
        "dor_no_express": _Function(DimensionOrder),
        "xy_yx": _XY_YX,
        "xy_yx_no_express": _XY_YX,
    },
    "fattree": {
        "nca": _Function(NearestCommonAncestor),
        "anca": _Function(partial(NearestCommonAncestor, adaptive=True)),
    },
    "fly": {"dest_tag": _Function(DestinationTag)},
    "flatfly": {
        "ran_min": _Function(DimensionOrder),
        "xyyx": _XY_YX,
        "adaptive_xyyx": _ADAPTIVE_XY_YX,
        "valiant": _Function(partial(Valiant, shortcut=True), 2, splits_vcs=True),
        "ugal": _Function(Ugal, 2, splits_vcs=True),
        "ugal_xyyx": _Function(partial(Ugal, xy_yx=True), 4, splits_vcs=True),
    },
    "dragonflynew": {
        "min": _Function(partial(Hierarchical, vcs=2), 2),
        "ugal": _Function(partial(Ugal, waypoint="router", bias_flits=30), 3),
    },
    "anynet": {"min": _Function(ShortestPath)},
}
"""By topology and name. A topology's first serves a config that names none."""


def read_routing(config: Config, vcs: int, class_names: list[str]) -> Routing:
    functions = config.choice("topology", FUNCTIONS)
    with located(config.quote("topology")):
        if "routing_function" not in config:
            config.assume("routing_function", next(iter(functions)))
        function = config.choice("routing_function", functions)
    setting = f"{config.quote('routing_function')} with {config.quote('topology')}"
    require_ranges_to_hold(config, class_names, function.least_vcs, setting)
    if vcs < function.least_vcs:
        raise config.refusal("num_vcs", f"{setting} needs {function.least_vcs}")
    if function.splits_vcs and vcs % function.least_vcs:
        config.note(
            f"num_vcs = {vcs} does not divide among the {function.least_vcs} classes of VCs of "
            f"{setting}: nocsim keeps the classes apart, where BookSim lets them share a middle VC "
            "and can deadlock"
        )
    if function.difference:
        config.note(f"{config.quote('routing_function')} {function.difference}")
    return function.routing()
