"""The `sweep` command."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_THREADS
from nocsim.experiments.sweeps.grid import Grid, undoes
from nocsim.files.text import located
from nocsim.ui import api
from nocsim.ui.cli import inputs, options
from nocsim.ui.cli.status import DEADLOCKED, INTERRUPTED

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'[^']*'|.""", re.DOTALL)


def sweep(
    name: options.ScenarioName,
    overrides: options.Overrides = None,
    format: options.Format = None,
    drop: options.Drop = None,
    output: options.Output = None,
    loads: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,...", help="Default: those that find the saturation load."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs at each load.")] = 1,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B,...", help="A curve for each, as in router.vcs=2,4."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="The first seed.")] = None,
    warmup: options.Warmup = None,
    cycles: options.Cycles = None,
    precision: options.Precision = None,
    settings: options.Settings = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=MAX_THREADS, help="Processes. Default: one a core.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    backend: options.Backend = "cpu",
    engine: options.Engine = "auto",
    as_json: options.Json = False,
) -> int:
    """Find latency against load, and the saturation load. With -o, it resumes if it was stopped."""
    changes = inputs.parse_settings(
        settings, seed=seed, warmup_cycles=warmup, measure_cycles=cycles, precision=precision
    )
    axes = _parse_axes(vary or [])
    scenario = inputs.find_scenario(name, overrides, format, drop)
    with located(name):
        scenario = scenario.with_settings(changes)
        if both := [key for key in changes if any(undoes(scenario, x, key) for x in axes)]:
            raise InputError(f"{both[0]} is both set and varied; leave one of them out")
    if len(scenario.traffic) == 1 and (idle := [key for key in changes if key.endswith(".load")]):
        raise InputError(f"--set {idle[0]} has no effect, as a sweep sets the load; use --loads")
    grid = Grid(scenario, None, 1, axes)
    inputs.name_python_files(each.scenario for each in grid.combinations if each.scenario)
    found = api.sweep(
        scenario,
        [load for text in loads for load in _parse_loads(text)] if loads else None,
        seeds=seeds,
        vary=axes,
        output=output,
        workers=workers,
        cluster=cluster,
        backend=backend,
        engine=engine,
    )
    print(json.dumps(found.to_dict()) if as_json else found)
    if found.interrupted:
        return INTERRUPTED
    return DEADLOCKED if any(point.status == "deadlocked" for point in found.points) else 0


def _parse_loads(text: str) -> list[float]:
    try:
        return [float(word) for word in text.strip("[] ").split(",")]
    except ValueError:
        raise InputError(f"--loads {text}: write numbers and commas, as in 0.1,0.2") from None


def _parse_axes(varied: Sequence[str]) -> dict[str, list[Any]]:
    axes = {}
    for option in varied:
        key, text = inputs.split_key(option, "--vary", "router.vcs=2,4")
        if key in axes:
            raise InputError(f"--vary names {key} twice; list all its values in one")
        if not (words := _split_values(text)):
            raise InputError(f"--vary {option}: a value is empty, or a bracket is not matched")
        axes[key] = [inputs.parse_value(word) for word in words]
    return axes


def _split_values(text: str) -> list[str] | None:
    """Split at the commas outside brackets and quotes. None if the text is malformed."""
    words, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in ("[", "{")) - (token in ("]", "}"))
        if token == "," and not depth:
            words.append("")
        else:
            words[-1] += token
    return None if depth or not all(map(str.strip, words)) else words
