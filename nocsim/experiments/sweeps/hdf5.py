"""A sweep as an HDF5 file: flat tables of its curves and points, and each point's whole result."""

import json
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import h5py

from nocsim.experiments.sweeps.curve import Curve, Point, digest_of
from nocsim.experiments.sweeps.table import COLUMNS, or_nan, rows
from nocsim.files import PathLike
from nocsim.results.hdf5 import write_result, write_scenario
from nocsim.results.hdf5_files import NewFile, created, created_partial
from nocsim.results.reader import read_result
from nocsim.scenario.scenario import Scenario

CURVE_FIGURES = {
    "saturation_load": ("flits/node/cycle", "the highest load of which 98% was accepted"),
    "throughput_bound": ("flits/node/cycle", "any higher load saturates"),
    "zero_load_latency": ("cycles", "the mean of packets that are alone in the network"),
}


def save_sweep(
    path: PathLike, scenario: Scenario, curves: Sequence[Curve], interrupted: bool
) -> None:
    def superseded(file: h5py.File) -> bool:
        summaries = (each.attrs["summary"] for each in file.get("results", {}).values())
        stored = {json.loads(each)["digest"] for each in summaries}
        own = {point.result.digest for curve in curves for point in curve.points if point.result}
        return bool(file.attrs["interrupted"]) and stored <= own

    create = partial(created_partial, superseded=superseded) if interrupted else created
    with create(path, "sweep") as file:
        write_scenario(file, scenario)
        file.attrs.update(digest=digest_of(curves), interrupted=int(interrupted))
        _write_curves(file, curves)


def _write_curves(file: NewFile, curves: Sequence[Curve]) -> None:
    def column(name: str, values: list[Any], unit: str, description: str) -> None:
        kind = h5py.string_dtype() if unit == "text" else None
        dataset = file.create_dataset(name, data=values, dtype=kind)
        dataset.attrs.update(unit=unit, description=description)

    settings = [json.dumps(dict(curve.settings)) for curve in curves]
    column("curves/settings", settings, "text", "the varied keys and their values, as JSON")
    for name, about in CURVE_FIGURES.items():
        column(f"curves/{name}", [or_nan(getattr(curve, name)) for curve in curves], *about)
    table = list(rows(curves))
    for name, about in COLUMNS.items():
        column(f"points/{name}", [row[name] for row in table], *about)
    for row, point in enumerate(point for curve in curves for point in curve.points):
        if point.result:
            write_result(file, f"/results/{row}", point.result, point.result.to_dict())


def read_curves(file: h5py.File) -> tuple[Curve, ...]:
    def column(name: str) -> list[Any]:
        if file[name].attrs["unit"] == "text":
            return list(file[name].asstr()[()])
        return [None if math.isnan(value) else value for value in file[name][()].tolist()]

    settings = column("curves/settings")
    points: list[list[Point]] = [[] for _ in settings]
    stored = (column(f"points/{name}") for name in ("curve", "load", "seed", "status", "reason"))
    for row, (curve, load, seed, status, reason) in enumerate(zip(*stored, strict=True)):
        result = None if status == "failed" else read_result(file[f"results/{row}"])
        points[curve].append(Point(load, seed, result, None if result else reason))
    latencies, bounds = column("curves/zero_load_latency"), column("curves/throughput_bound")
    return tuple(
        Curve(json.loads(text), latency, bound, tuple(own))
        for text, latency, bound, own in zip(settings, latencies, bounds, points, strict=True)
    )
