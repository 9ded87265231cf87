"""The commands that show a stored result: `report` and `plot`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import nocsim
from nocsim.cli.inputs import require_output
from nocsim.errors import InputError
from nocsim.results import Result
from nocsim.results.report import flows_as_text

Kind = Literal["overview", "heat_map", "tail", "time_series", "stalls", "matrix", "animation"]
OVERLAID = ("tail", "time_series")
FLAG_KINDS = {
    "show": ("heat_map", "time_series", "stalls", "matrix"),
    "cycles": ("time_series",),
    "frames": ("animation",),
    "label": OVERLAID,
}
"""The kinds of plot that take each flag."""


def report(
    file: Annotated[Path, typer.Argument(metavar="RESULT.h5", help="A result file.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write an HTML page, with plots.")
    ] = None,
    flows: Annotated[bool, typer.Option("--flows", help="Add each source of each class.")] = False,
    trace: Annotated[
        Path | None, typer.Option(help="Write the traced packets to this file, for Perfetto.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object instead of text.")
    ] = False,
) -> None:
    """Print the verdict and figures of a stored result."""
    result = nocsim.load(file)
    for path in filter(None, (trace, output)):
        require_output(path, file)
    if trace:
        result.save_trace(trace)
    if output:
        result.save_page(output)
    for warning in result.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        by_flow = {"flows": [flow.to_dict() for flow in result.flows]} if flows else {}
        print(json.dumps(result.to_dict() | by_flow))
    else:
        print(f"{result}\n{flows_as_text(result)}" if flows else result)


def plot(
    files: Annotated[
        list[Path], typer.Argument(metavar="RESULT.h5 ...", help="Several are overlaid.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A PNG, PDF or SVG file, or a GIF.")
    ] = None,
    kind: Annotated[
        Kind | None, typer.Option(help="Default: overview, or tail for several results.")
    ] = None,
    show: Annotated[
        str | None, typer.Option(help="The quantity, such as stalls on a heat_map.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="One for each file. Default: their names.")
    ] = None,
    cycles: Annotated[
        tuple[int, int] | None, typer.Option(metavar="FIRST LAST", help="Of a time_series.")
    ] = None,
    frames: Annotated[int | None, typer.Option(help="The most in an animation.")] = None,
) -> None:
    """Draw stored results, by default to a file beside the first."""
    results = [nocsim.load(file) for file in files]
    kind = kind or ("overview" if len(files) == 1 else "tail")
    given = {"show": show, "cycles": cycles, "frames": frames, "label": label or None}
    options = {flag: value for flag, value in given.items() if value is not None}
    for flag in options:
        if kind not in FLAG_KINDS[flag]:
            raise InputError(
                f"--{flag} is not for {kind}; use --kind {' or '.join(FLAG_KINDS[flag])}"
            )
    if len(files) > 1 and kind not in OVERLAID:
        raise InputError(
            f"{kind} draws one result; give one file, or --kind {' or '.join(OVERLAID)}"
        )
    options.pop("label", None)
    output = output or files[0].with_suffix(".gif" if kind == "animation" else ".png")
    for file in files:
        require_output(output, file)
    subject = _by_label(files, results, label) if label or len(files) > 1 else results[0]
    _draw(kind, subject, output, options)
    print(output)


def _by_label(
    files: list[Path], results: list[Result], labels: list[str] | None
) -> dict[str, Result]:
    stems = [file.stem for file in files]
    names = labels or (stems if len(set(stems)) == len(files) else list(map(str, files)))
    if not len(names) == len(set(names)) == len(files):
        raise InputError(f"give each of the {len(files)} files a --label of its own")
    return dict(zip(names, results, strict=True))


def _draw(kind: str, subject: Any, output: Path, options: dict[str, Any]) -> None:
    if kind == "animation":
        nocsim.plot.animation(subject, output, **options)
    else:
        nocsim.plot.save(getattr(nocsim.plot, kind)(subject, **options), output)
