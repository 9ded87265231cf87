"""Distributions of flow sizes: rows of bytes, and the share of flows that are no larger."""

import re
from itertools import pairwise
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.inputs import PathLike
from nocsim.files.text import as_number, clipped, located, opened
from nocsim.files.text_table import (
    REMARK,
    Row,
    checked_columns,
    column_meaning,
    plain_name,
    read_table,
)
from nocsim.workload.graphs.graph import MOST_BYTES

_NAMES = {
    "percent": re.compile(r"\w*(percent|pct|cdf|cum|prob|fraction|share)\w*|p"),
    "bytes": re.compile(r"(flow|message|msg)?(size|length)?s?(in)?(bytes?|b)?"),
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
        header, rows = read_table(file, _meaning, "bytes,percent")
        meanings = _meanings(header) if header else ["bytes", "percent"]
        points = [_point(row, meanings) for row in rows]
        _require_rising(points)
        whole = _whole(points[-1])
        return [[point.bytes, round(100 * point.share / whole, 12)] for point in points]


def _meaning(name: str) -> str | None:
    return "remark" if REMARK.fullmatch(name) else column_meaning(name, _NAMES)


def _meanings(header: Row) -> list[str]:
    names = [plain_name(cell.replace("%", "percent")) for cell in header.cells]
    return checked_columns(header, list(map(_meaning, names)), _NAMES, "bytes and percent")


def _point(row: Row, meanings: list[str]) -> Point:
    cells = dict(zip(meanings, row.cells, strict=False))
    with located(f"line {row.line}"):
        if any(row.cells[len(meanings) :]):
            raise InputError("it has too many columns; write bytes,percent, with no other commas")
        size = _number("bytes", cells.get("bytes", ""), MOST_BYTES)
        text = cells.get("percent", "").replace(",", ".")  # up to 100, a comma is a decimal one
        share = _number("percent", text.removesuffix("%"), 100 * (1 + _ROUNDING))
        return Point(row.line, size, share, in_percent=text.endswith("%"))


def _number(subject: str, text: str, most: float) -> float:
    if (number := as_number(text)) is None or not 0 <= number <= most:
        raise InputError(
            f"{subject} = {clipped(text) or 'nothing'}, "
            f"but it should be a plain number from 0 to {most:,.0f}, as in 97.5"
        )
    return number


def _require_rising(points: list[Point]) -> None:
    for before, point in pairwise(points):
        if point.bytes < before.bytes or point.share < before.share:
            raise InputError(
                f"line {point.line}: {point.bytes:g} bytes at {point.share:g} is below the row "
                "before; the shares are cumulative, so both columns should rise"
            )


def _whole(last: Point) -> float:
    wholes = [100] if last.in_percent else [1, 100]
    if not any(abs(last.share / whole - 1) <= _ROUNDING for whole in wholes):
        raise InputError(
            f"line {last.line}: the last share is {last.share:g}, but it should be 100, or 1 for "
            "fractions; check that the file is whole"
        )
    return last.share
