"""What a floor plan shows besides its links: dies, planes and dead parts."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation

from nocsim.plot.canvas import legend
from nocsim.plot.link_shapes import dead_links, link_paths
from nocsim.results import Result
from nocsim.results.tables import Column
from nocsim.topology import Package

MOST_DIES = 2500
MOST_LABELS = 16
DEAD = "#0072b2"
PLAN_POINTS = 320
"""About the width of a plan, for sizing markers."""


def draw_landmarks(result: Result, axes: Axes, on_pixels: bool) -> None:
    _dies(result, axes, on_pixels)
    _planes(result, axes)
    if entries := _dead_parts(result, axes, on_pixels):
        points = 14 if len(axes.get_xticks()) else 0
        below = axes.transAxes + ScaledTranslation(0, -points / 72, axes.figure.dpi_scale_trans)
        legend(
            axes,
            entries,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=2,
            borderpad=0,
        )


def _bounds(position: Column, group: Column) -> tuple[Column, Column]:
    low, high = (np.full((group.max() + 1, 2), limit, np.float32) for limit in (np.inf, -np.inf))
    np.minimum.at(low, group, position - 0.5)
    np.maximum.at(high, group, position + 0.5)
    return low, high


def _dies(result: Result, axes: Axes, on_pixels: bool) -> None:
    routers, topology = result.tables.routers, result.scenario.topology
    if not 1 < (dies := int(routers.die.max()) + 1) <= MOST_DIES:
        return
    low, high = _bounds(routers.position, routers.die)
    corners = np.where([[0, 0], [1, 0], [1, 1], [0, 1]], high[:, None], low[:, None])
    fill, width, zorder = ("none", 0.4, 4) if on_pixels else ("0.96", 0.8, 1)
    boxes = PolyCollection(corners, fc=fill, ec="0.35", lw=width, zorder=zorder, gid="dies")
    axes.add_collection(boxes, autolim=False)
    if isinstance(topology, Package) and dies <= MOST_LABELS and not on_pixels:
        for die, router in zip(*np.unique(routers.die, return_index=True), strict=True):
            _label(axes, topology.router_name(router).rpartition(":")[0], low[die], high[die])


def _planes(result: Result, axes: Axes) -> None:
    routers = result.tables.routers
    if routers.die.any() or routers.coordinates.shape[1] != 3:
        return
    if 1 < (plane := routers.coordinates[:, 2]).max() + 1 <= MOST_LABELS:
        for z, (low, high) in enumerate(zip(*_bounds(routers.position, plane), strict=True)):
            _label(axes, f"z = {z}", low, high + 0.25)


def _label(axes: Axes, name: str, low: Column, high: Column) -> None:
    axes.annotate(
        name,
        ((low[0] + high[0]) / 2, high[1]),
        xytext=(0, 1.5),
        textcoords="offset points",
        ha="center",
        va="bottom",
        fontsize="x-small",
        color="0.25",
        parse_math=False,
        annotation_clip=False,
        path_effects=[withStroke(linewidth=2, foreground="white")],
        zorder=6,
    )


def _dead_parts(result: Result, axes: Axes, on_pixels: bool) -> list[tuple[Artist, str]]:
    routers, entries = result.tables.routers, list[tuple[Artist, str]]()
    pitch = PLAN_POINTS / (np.ptp(routers.position, axis=0).max() + 1)

    def mark(places: Column, marker: str, gid: str) -> None:
        least = np.clip(60 / np.sqrt(len(places)), 0.5, 4)  # so that many do not hide the map
        size = float(np.clip(0.4 * pitch, least, 10))
        axes.plot(*places.T, marker, color=DEAD, ms=size, mew=size / 4, zorder=5, gid=gid)

    def counted(count: int, thing: str) -> str:
        return f"{count:,} dead {thing}{'s' * (count > 1)}"

    if len(dead := routers.position[~routers.alive]):
        mark(dead, "x", "dead routers")
        key = Line2D([], [], color=DEAD, marker="x", mew=1.5, ls="none")
        entries.append((key, counted(len(dead), "router")))
    if len(edges := dead_links(result)):
        if on_pixels:
            mark(routers.position[edges].mean(axis=1), "+", "dead links")
            key = Line2D([], [], color=DEAD, marker="+", mew=1.5, ls="none")
        else:
            paths, width = link_paths(result, *edges.T).points, np.clip(pitch / 8, 1, 2)
            dots = LineCollection(list(paths), colors=DEAD, lw=width, ls=(0, (1, 0.7)))
            axes.add_collection(dots, autolim=False).set(gid="dead links", zorder=2.5)
            key = Line2D([], [], color=DEAD, lw=2, ls=(0, (1, 0.7)))
        entries.append((key, counted(len(edges), "link")))
    return entries
