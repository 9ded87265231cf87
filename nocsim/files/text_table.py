"""Tables of numbers as people save them: any separator, a title, a header, empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, as_number, clipped, located

# A spreadsheet's #N/A or #REF! is a broken cell, and must not hide its row.
_COMMENT = r"#(?!N/A|[A-Z/0]+[!?])"
REMARK = re.compile(r"|id|index|name|label|(note|comment|remark|description)s?")
"""The plain names of columns that hold no data."""


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(
    file: TextFile, is_known: Callable[[str], object], wanted: str
) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Any title above is left out.

    `is_known` tells the `plain_name` of a column, and `wanted` says what a row should be.
    """
    rows = read_cells(file)
    first = next((place for place, row in enumerate(rows) if _is_data(row.cells)), None)
    if first is None:
        raise InputError(f"it has no rows; write {wanted}")
    if first and _is_header(rows[first - 1].cells, rows[first].cells, is_known):
        header, *data = without_empty_columns(rows[first - 1 :])
        return header, data
    return None, without_empty_columns(rows[first:])


def read_cells(file: TextFile) -> list[Row]:
    """Every row that is not empty or a comment."""
    rows = [Row(number, _cells(line, number)) for number, line in file.lines(_COMMENT)]
    return [row for row in rows if any(row.cells)]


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
    """Whether a row holds numbers. It is lenient, so that a faulty first row is no header."""
    numbers = [as_number(cell) is not None for cell in cells if cell]
    return sum(numbers) >= min(2, len(numbers) / 2) or numbers[0]


def _is_header(cells: list[str], first_row: list[str], is_known: Callable[[str], object]) -> bool:
    names = [plain_name(cell) for cell in cells if cell]
    known = [name for name in names if is_known(name)]
    return len(known) >= 2 or len(names) == sum(map(bool, first_row))


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def without_empty_columns(rows: list[Row]) -> list[Row]:
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    kept = zip(*filter(any, columns), strict=True)
    return [Row(row.line, list(cells)) for row, cells in zip(rows, kept, strict=True)]


def column_meaning(name: str, patterns: Mapping[str, re.Pattern[str]]) -> str | None:
    """The key of the first pattern that matches a column's `plain_name`."""
    return next((key for key, pattern in patterns.items() if pattern.fullmatch(name)), None)


def checked_columns(
    header: Row, meanings: list[str | None], required: Iterable[str], listed: str
) -> list[str]:
    """The columns' meanings, if all are known and each required one is there once."""
    with located(f"line {header.line}"):
        if None in meanings:
            raise InputError(
                f"the column '{clipped(header.cells[meanings.index(None)])}' is not understood; "
                f"the columns are {listed}"
            )
        for meaning in required:
            if meanings.count(meaning) != 1:
                raise InputError(f"the header should have one column named {meaning}")
    return list(filter(None, meanings))
