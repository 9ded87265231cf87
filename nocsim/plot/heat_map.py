"""The use of every link, on the floor plan."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

if TYPE_CHECKING:
    from nocsim.results import Result

MOST_LINES = 5000
MOST_PIXELS = 1000
COLOURS = "viridis"
AXES_POINTS = 270


def heat_map(result: Result, axes: Axes) -> None:
    use = result.link_utilization
    scale = Normalize(0, use.max(initial=0) or 1)
    draw = _lines if len(use) <= MOST_LINES else _pixels
    colours = draw(result, axes, use, scale)
    axes.set(aspect="equal", title="Link use")
    axes.set_axis_off()
    axes.figure.colorbar(colours, ax=axes, format=PercentFormatter(1), label="Share of bandwidth")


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

    pitch_points = AXES_POINTS / (np.ptp(position, axis=0).max() + 1)
    width = float(np.clip(pitch_points * 0.11, 0.4, 5))
    lines = LineCollection(
        list(paths.swapaxes(0, 1)), array=use[order], cmap=COLOURS, norm=scale, linewidths=width
    )
    axes.add_collection(lines)
    x, y = position.T
    axes.scatter(x, y, s=(3 * width) ** 2, c="0.85", ec="0.3", lw=width / 6, zorder=3)
    return lines


def _pixels(result: Result, axes: Axes, use: NDArray[Any], scale: Normalize) -> ScalarMappable:
    """Too many links for lines: each pixel shows the busiest that leaves its routers."""
    position = result.tables.routers.position
    position = position - position.min(axis=0)
    pixel = np.rint(position / np.ceil((position.max() + 1) / MOST_PIXELS)).astype(np.int32)
    image = np.full(pixel.max(axis=0)[::-1] + 1, np.nan)
    x, y = pixel[result.tables.links.source].T
    np.fmax.at(image, (y, x), use)
    return axes.imshow(image, cmap=COLOURS, norm=scale, origin="lower")
