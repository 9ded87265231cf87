"""A file's separator and columns, and the chunks of values that are split by them."""

import csv
import re
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.text import as_number, located
from nocsim.workload.graphs.columns import Column
from nocsim.workload.traces.columns import column_key, find_columns

COMMENT = re.compile(r"""\s*"?(#(?!N/A|[A-Z/0]+[!?])|%|//)""")
SPACES = " "
_WITHOUT_HEADER = ("cycle", "source", "destination", "flits", "id", "after")


class Layout(NamedTuple):
    separator: str
    places: dict[str, int]
    width: int
    lines_above: int

    @property
    def last_is_list(self) -> bool:
        """Whether the last column may hold several values, as only it can between spaces."""
        return self.places.get("after") == self.width - 1


def find_layout(top: str, notes: list[str]) -> Layout:
    """Anything above the header is a title."""
    lines = top.split("\n", 1000)[:1000]
    for number, line in enumerate(lines, 1):
        for separator in (";", ",", "\t", "|", SPACES):
            cells = _cells(line.lstrip("#%/ "), separator)
            if _is_header(cells, separator) and not _header_follows(lines, number):
                with located(f"line {number}"):
                    return Layout(separator, find_columns(cells, notes), len(cells), number)
        if _is_data(line):
            return _without_header(lines, number)
    raise InputError("it has no rows; write cycle,source,destination,flits and a row of those")


def _cells(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return line.split()
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _is_header(cells: list[str], separator: str) -> bool:
    keys = {column_key(cell) for cell in cells[:200]} - {None}
    return len(keys) >= (3 if separator == SPACES else 2)


def _header_follows(lines: list[str], number: int) -> bool:
    """A title may well mention sources and destinations."""
    for line in lines[number:]:
        if _is_data(line):
            break
        spaced = [] if COMMENT.match(line) else [_cells(line, mark) for mark in ";,\t| "]
        if any({"source", "destination"} <= set(map(column_key, each[:200])) for each in spaced):
            return True
    return False


def _is_data(line: str) -> bool:
    """Whether a row holds data. It is lenient, so that a faulty first row is no title."""
    numbers = [as_number(word) is not None for word in re.findall(r'[^\s;,|"]+', line)]
    return not COMMENT.match(line) and sum(numbers) >= max(1, min(3, len(numbers) / 2))


def _without_header(lines: list[str], number: int) -> Layout:
    separator = next((mark for mark in ";,\t|" if mark in lines[number - 1]), SPACES)
    above = _cells(lines[number - 2], separator) if number > 1 else []
    named = [cell for cell in above if cell.strip()]
    if separator != SPACES and len(named) >= 3 and not COMMENT.match(above[0]):
        with located(f"line {number - 1}"):
            find_columns(above, [])
    has_id = any(cell.strip() for cell in _cells(lines[number - 1], separator)[4:])
    places = {key: place for place, key in enumerate(_WITHOUT_HEADER[: 6 if has_id else 4])}
    return Layout(separator, places, len(places), number - 1)


class Values(NamedTuple):
    """The values in one column of a chunk. A cell may hold no value, or several."""

    rows: Column
    numbers: Column


class Chunk(NamedTuple):
    lines: Column
    """The line of each row."""
    values: dict[str, Values]
