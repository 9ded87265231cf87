"""The use of every link, on the floor plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

if TYPE_CHECKING:
    from nocsim.results import Result

MOST_LINES = 5000
MOST_PIXELS = 1000
MOST_DIES = 1000
COLOURS = "viridis"
AXES_POINTS = 270


def heat_map(result: Result, axes: Axes) -> None:
    use = result.link_utilization
    scale = Normalize(0, use.max(initial=0) or 1)
    draw = _lines if len(use) <= MOST_LINES else _pixels
    colours = draw(result, axes, use, scale)
    _dies_and_faults(result, axes)
    axes.set(aspect="equal", title="Link use")
    axes.set_axis_off()
    axes.figure.colorbar(colours, ax=axes, format=PercentFormatter(1), label="Share of bandwidth")


def _dies_and_faults(result: Result, axes: Axes) -> None:
    routers = result.tables.routers
    if 1 < (dies := int(routers.die.max()) + 1) <= MOST_DIES:
        low, high = np.full((dies, 2), np.inf), np.full((dies, 2), -np.inf)
        np.minimum.at(low, routers.die, routers.position - 0.45)
        np.maximum.at(high, routers.die, routers.position + 0.45)
        boxes = [Rectangle(tuple(a), *(b - a)) for a, b in zip(low, high, strict=True)]
        axes.add_collection(PatchCollection(boxes, fc="none", ec="0.55", lw=0.6, zorder=4))
    if len(dead := routers.position[~routers.alive]):
        size = float(np.clip(0.45 * _pitch_points(routers.position), 1, 9))
        axes.plot(dead[:, 0], dead[:, 1], "x", color="red", ms=size, mew=size / 5, zorder=5)
    axes.autoscale_view()


def _pitch_points(position: NDArray[Any]) -> float:
    return float(AXES_POINTS / (np.ptp(position, axis=0).max() + 1))


def _lines(result: Result, axes: Axes, use: NDArray[Any], scale: Normalize) -> ScalarMappable:
    """Each direction of a link keeps to its right, and a long one bows out to stay in sight."""
    position, links = result.tables.routers.position, result.tables.links
    order = np.argsort(use, kind="stable")
    start, end = position[links.source[order]], position[links.destination[order]]
    length = np.maximum(np.hypot(*(end - start).T), 1e-6)[:, None]
    right = (end - start)[:, ::-1] * [1, -1] / length
    along_a_row = (start == end).any(axis=1, keepdims=True) & (length > 2.5)
    steps = np.linspace(0, 1, 9)[:, None, None]
    paths = start + steps * (end - start) + right * (0.07 + along_a_row * steps * (1 - steps))

    width = float(np.clip(_pitch_points(position) * 0.11, 0.4, 5))
    lines = LineCollection(
        list(paths.swapaxes(0, 1)), array=use[order], cmap=COLOURS, norm=scale, linewidths=width
    )
    axes.add_collection(lines)
    x, y = position[result.tables.routers.alive].T
    axes.scatter(x, y, s=(3 * width) ** 2, c="0.85", ec="0.3", lw=width / 6, zorder=3)
    return lines


def _pixels(result: Result, axes: Axes, use: NDArray[Any], scale: Normalize) -> ScalarMappable:
    """Too many links for lines: each pixel shows the busiest that leaves its routers."""
    position = result.tables.routers.position
    size = float(np.ceil((position.max() + 1) / MOST_PIXELS))
    pixel = np.rint(position / size).astype(np.int32)
    image = np.full(pixel.max(axis=0)[::-1] + 1, np.nan)
    x, y = pixel[result.tables.links.source].T
    np.fmax.at(image, (y, x), use)
    height, width = image.shape
    extent = (-size / 2, (width - 0.5) * size, -size / 2, (height - 0.5) * size)
    return axes.imshow(image, cmap=COLOURS, norm=scale, origin="lower", extent=extent)
