"""Edge lists: a row for each link, with two routers and perhaps a latency in cycles."""

import csv
import re
from itertools import zip_longest
from typing import NamedTuple

from nocsim.errors import InputError
from nocsim.formats.graph.wiring import (
    Wire,
    Wiring,
    latency_cycles,
    number_of,
    require_no_gaps,
    require_two_routers,
)
from nocsim.formats.text import TextFile, as_number, clipped, located

# A spreadsheet's #N/A or #REF! is a broken cell, and must not hide its row.
_COMMENT = r"#(?!N/A|[A-Z/0]+[!?])"

# Column names, in lower case and without punctuation or spaces.
_START = re.compile(r"(source|src|from)\w*|[au]")
_ROUTER = re.compile(_START.pattern + r"|(dest|dst|target|to|router|node)\w*|[bv]")
_LATENCY = re.compile(r"(link)?(latency|delay)(in)?(cycles?)?|cycles")
_REMARK = re.compile(r"|id|index|name|label|(note|comment|remark|description)s?")


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Columns(NamedTuple):
    routers: list[int]
    latency: int | None
    width: int


def read_edge_list(file: TextFile) -> Wiring:
    header, rows = _table(file)
    columns = _Columns(routers=[0, 1], latency=2, width=3)
    if header:
        with located(f"line {header.line}"):
            columns = _named_columns(header.cells)
    wires, line_of = [], dict[tuple[int, int], int]()
    for row in rows:
        with located(f"line {row.line}"):
            wire = _wire(row.cells, columns)
            start, end = wire.routers
            if earlier := line_of.get((end, start)):
                raise InputError(
                    f"{start} to {end} is the way back of line {earlier}, but a row is a link both "
                    f"ways; remove it, or write {end} before {start} for a second link"
                )
        wires.append(wire)
        line_of[wire.routers] = row.line
    require_no_gaps("router", {router for wire in wires for router in wire.routers})
    return Wiring(wires)


def _table(file: TextFile) -> tuple[_Row | None, list[_Row]]:
    """The header, if there is one, and the rows below it. Any title above is left out."""
    rows = [_Row(number, _cells(line, number)) for number, line in file.lines(_COMMENT)]
    rows = [row for row in rows if any(row.cells)]
    first = next((place for place, row in enumerate(rows) if _is_data(row.cells)), None)
    if first is None:
        raise InputError("it lists no links; write a row of two router numbers for each, as in 0,1")
    if first and _is_header(rows[first - 1].cells, rows[first].cells):
        header, *data = _without_empty_columns(rows[first - 1 :])
        return header, data
    return None, _without_empty_columns(rows[first:])


def _cells(line: str, number: int) -> list[str]:
    line = line.replace("{}", "")  # NetworkX's way to say that an edge has no attributes
    separator = next((mark for mark in ";,|\t" if mark in line), None)
    if separator is None or (separator == "\t" and re.search(r"\d +\d", line)):
        return [cell.strip('"') for cell in re.split(r"\s+(?![\s(\[])", line.strip())]
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {number}: it is not a row of a table ({error}); mend it") from None
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str]) -> bool:
    """Generous, so that a slip in the first row is refused, and not taken for a header."""
    numbers = [as_number(cell) is not None for cell in cells if cell]
    return sum(numbers) >= min(2, len(numbers) / 2) or numbers[0]


def _is_header(cells: list[str], first_row: list[str]) -> bool:
    names = [_plain(cell) for cell in cells if cell]
    known = [name for name in names if _ROUTER.fullmatch(name) or _LATENCY.fullmatch(name)]
    return len(known) >= 2 or len(names) == sum(map(bool, first_row))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _without_empty_columns(rows: list[_Row]) -> list[_Row]:
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    kept = zip(*filter(any, columns), strict=True)
    return [_Row(row.line, list(cells)) for row, cells in zip(rows, kept, strict=True)]


def _named_columns(header: list[str]) -> _Columns:
    names = [_plain(cell) for cell in header]
    width = 1 + max(place for place, cell in enumerate(header) if cell)
    latency = next((place for place, name in enumerate(names) if _LATENCY.fullmatch(name)), None)
    others = [p for p, name in enumerate(names) if p != latency and not _REMARK.fullmatch(name)]
    others.sort(key=lambda place: not _ROUTER.fullmatch(names[place]))
    if len(others) < 2:
        raise InputError("the header names no two routers; write source,destination,latency")
    if len(others) > 2:
        raise InputError(
            f"the column '{clipped(header[others[2]])}' is not understood; "
            "name it latency if it is one in cycles, or remove it (a title starts with #)"
        )
    routers = sorted(others, key=lambda place: (not _START.fullmatch(names[place]), place))
    return _Columns(routers, latency, width)


def _wire(cells: list[str], columns: _Columns) -> Wire:
    if surplus := [cell for cell in cells[columns.width :] if cell]:
        raise InputError(
            f"'{clipped(surplus[0])}' is in no known column; "
            "keep two routers and a latency in cycles, under a header that names them all"
        )
    cells = cells + [""] * (columns.width - len(cells))
    start, end = (number_of("router", cells[place]) for place in columns.routers)
    require_two_routers(start, end)
    latency = "" if columns.latency is None else cells[columns.latency]
    cycles = latency_cycles(latency) if latency else None
    return Wire((start, end), cycles, cycles)
