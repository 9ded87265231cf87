"""Latency's distribution, or the growing queues that stand in for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

if TYPE_CHECKING:
    from nocsim.results import Result

MOST_IN_LEGEND = 10


def _legend(axes: Axes, lines: dict[str, Line2D]) -> None:
    """Names are shown as typed: Matplotlib would read $ as mathematics and hide a leading _."""
    shown = list(lines)[:MOST_IN_LEGEND]
    legend = axes.legend([lines[name] for name in shown], ["?"] * len(shown), frameon=False)
    for text, name in zip(legend.get_texts(), shown, strict=True):
        text.set(text=name, parse_math=False)


def latency_tail(result: Result, axes: Axes) -> None:
    lines = {}
    for name, each in result.classes.items():
        if latency := each.latency:
            used = np.flatnonzero(latency.histogram)
            at_least = np.cumsum(latency.histogram[used][::-1])[::-1] / latency.packets
            label = f"{name}: mean {latency.mean:,.1f}, p99 {latency.p99:,.0f}"
            marker = "o" if len(used) == 1 else None
            (lines[label],) = axes.step(latency.bucket_edges[used], at_least, marker=marker)
    axes.set(xlabel="Packet latency (cycles)", ylabel="Share of packets at least this late")
    axes.set(yscale="log", title="Latency")
    axes.set_xlim(left=0)
    axes.grid(alpha=0.3)
    _legend(axes, lines)


def backlog(result: Result, axes: Axes) -> None:
    series = result.tables.series
    shown = series.cycle <= result.window[1]
    lines = axes.plot(series.cycle[shown], (series.created - series.delivered)[shown])
    axes.set(xlabel="Cycle", ylabel="Flits created and not delivered", title="No steady latency")
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    _legend(axes, dict(zip(result.classes, lines, strict=True)))
