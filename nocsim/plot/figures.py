"""Whole figures, and saving them."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from nocsim.errors import InputError
from nocsim.files import PathLike, write_whole
from nocsim.plot.heat_map import heat_map
from nocsim.plot.latency import backlog, latency_tail

if TYPE_CHECKING:
    from nocsim.results import Result


def overview(result: Result, path: PathLike | None = None) -> Figure:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    heat_map(result, left)
    if any(each.latency for each in result.classes.values()):
        latency_tail(result, right)
    else:
        backlog(result, right)
    figure.suptitle(
        f"{result.scenario.topology.kind.replace('_', ' ').capitalize()} of "
        f"{len(result.tables.routers.flits):,} routers at load {result.load:.3g}: {result.status}"
    )
    if path is not None:
        save(figure, path)
    return figure


def save(figure: Figure, path: PathLike) -> None:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in ("png", "pdf", "svg", "jpg", "jpeg", "eps"):
        raise InputError(f"{path} is not the name of a picture; end it in .png, .pdf or .svg")
    image = io.BytesIO()
    figure.savefig(image, format=suffix, dpi=150)
    write_whole(path, image.getbuffer())
