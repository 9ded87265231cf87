"""Distributions of flow sizes: rows of bytes, and the share of flows that are no larger."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.inputs import PathLike
from nocsim.files.text import as_number, clipped, opened, require_no_thousands
from nocsim.files.text_table import column_meaning, read_table
from nocsim.workload.graphs.graph import MOST_BYTES

_NAMES = {
    "bytes": re.compile(r"(?=.)(flow|message|msg)?(size|length)?s?(in)?(bytes?|b)?"),
    "percent": re.compile(r"\w*(percent|pct|cdf|cum|prob|fraction|share)\w*|p"),
}
_ROUNDING = 1e-9


class Point(NamedTuple):
    line: int
    bytes: float
    share: float
    in_percent: bool
    """It was written with a percent sign."""


def read_flow_sizes(path: PathLike) -> list[list[float]]:
    """Read a distribution of flow sizes, as the `sizes` of `PoissonFlows`.

    The file's cumulative shares may end at 100, or at 1.
    """
    with opened(path) as file:
        named = re.sub(r"(?m)^ *+%", "percent", file.text)  # here it is a column, not a comment
        table = read_table(replace(file, text=named), _is_known, "bytes,percent")
        rows = table.parsed(_point, list(_NAMES), table.meanings(_NAMES, 2), required=2)
        points = list(_rising(Point(line, *point) for line, point in rows))
        whole = _whole(points[-1])
        return [[point.bytes, round(100 * point.share / whole, 12)] for point in points]


def _is_known(name: str) -> bool:
    """A size in another unit makes a header too, so that it is refused."""
    return bool(column_meaning(name, _NAMES)) or "size" in name or name in ("kb", "mb", "packets")


def _point(size: str, percent: str) -> tuple[float, float, bool]:
    require_no_thousands("bytes", size)
    text = percent.replace(",", ".")  # up to 100, a comma is a decimal one
    return (
        _number("bytes", size, MOST_BYTES),
        _number("percent", text.removesuffix("%"), 100 * (1 + _ROUNDING)),
        text.endswith("%"),
    )


def _number(subject: str, text: str, most: float) -> float:
    if (number := as_number(text)) is None or not 0 <= number <= most:
        raise InputError(
            f"{subject} = {clipped(text) or 'nothing'}, "
            f"but it should be a plain number from 0 to {most:,.0f}, as in 97.5"
        )
    return number


def _rising(points: Iterable[Point]) -> Iterator[Point]:
    before = Point(0, 0, 0, False)
    for point in points:
        if point.bytes < before.bytes or point.share < before.share:
            raise InputError(
                f"line {point.line}: {point.bytes:g} bytes at {point.share:g} is below the row "
                "before; the shares are cumulative, so both columns should rise"
            )
        yield (before := point)


def _whole(last: Point) -> float:
    wholes = [100] if last.in_percent else [1, 100]
    if not any(abs(last.share / whole - 1) <= _ROUNDING for whole in wholes):
        raise InputError(
            f"line {last.line}: the last share is {last.share:g}, but it should be 100, or 1 for "
            "fractions; check that the file is whole"
        )
    return last.share
