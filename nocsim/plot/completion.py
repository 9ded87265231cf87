"""How long finite workloads took, from one sweep or several."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from nocsim.errors import InputError
from nocsim.plot.canvas import axes_or_new, say_instead, with_commas
from nocsim.plot.inputs import labelled_curves

if TYPE_CHECKING:
    from nocsim.sweeps import Sweep

MOST_BARS = 60
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}


def completion_times(
    sweeps: Sweep | Sequence[Sweep] | Mapping[Any, Sweep], axes: Axes | None = None
) -> Axes:
    """A bar for each curve: the mean over its seeds, with a line from the least to the most.

    The keys of a mapping are the sweeps' labels. A curve with a run that did not end has no bar.
    """
    curves = labelled_curves(sweeps)
    if not all(curve.is_finite for _, curve in curves):
        raise InputError("endless traffic has no completion time; draw its latency_curve instead")
    shown = curves[:MOST_BARS]
    axes = axes_or_new(axes, *figure_size(len(shown)))
    axes.set(xlabel="Completion time (cycles)")
    if not curves:
        say_instead(axes, "No point has a result")
        return axes
    for place, (_, curve) in enumerate(shown):
        (level,), end = curve.levels, 0
        words = level.status
        if level.completion_cycles is not None:
            least, end = curve.completion_range
            axes.barh(place, level.completion_cycles, height=0.6, color="C0")
            axes.hlines(place, least, end, color="black", linewidth=1)
            words = f"{level.completion_cycles:,.0f}"
        axes.annotate(words, (end, place), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(shown)), [label or "Simulated" for label, _ in shown], **AS_TYPED)
    axes.set(xlim=(0, max(1.15 * axes.get_xlim()[1], 1)), ylim=(len(shown) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(with_commas())
    if len(curves) > len(shown):
        axes.set_title(f"The first {len(shown)} of {len(curves):,}")
    return axes


def figure_size(curves: int) -> tuple[float, float]:
    """In inches, with room for the labels."""
    return 9, 1 + 0.35 * min(max(curves, 1), MOST_BARS)
