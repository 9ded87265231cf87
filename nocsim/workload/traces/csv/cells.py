"""A trace's text as chunks of cells, by column."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_TITLE_CHARACTERS
from nocsim.files.cells import with_commas
from nocsim.files.text import TextFile, clipped, located, require_text
from nocsim.files.text_table import Table, read_table
from nocsim.workload.traces.columns import column_key, find_columns
from nocsim.workload.traces.stream import LONGEST_LINE, text_blocks

ROWS_IN_A_CHUNK = 2**12
MOST_EMPTY_LINES = 2**20
"""Of those in a row. A spreadsheet has no more."""
_WITHOUT_HEADER = ("cycle", "source", "destination", "flits", "id", "after")
_USUAL = ",".join(_WITHOUT_HEADER[:4])


class Header(NamedTuple):
    places: dict[str, int]
    width: int


class Chunk(NamedTuple):
    lines: list[int]
    """The line of each row."""
    cells: dict[str, list[str]]


def read_chunks(path: Path, notes: list[str]) -> Iterator[Chunk]:
    require_text(top := next(blocks := text_blocks(path), ""))
    start = TextFile(path, top[: 2 * MAX_TITLE_CHARACTERS], notes)
    table = read_table(start, column_key, f"{_USUAL} and a row of those")
    if table.header and not table.header.is_comment:
        table = replace(table, start=table.header.number + 1)
    header = _header(table)
    below = chain(top.split("\n", table.start - 1)[-1:], blocks)
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))  # a barrier's list is long
    reader = csv.reader(_lines(below, table, header), skipinitialspace=True, strict=True)
    width, line, last_row = header.width, table.start, table.start
    try:
        while True:
            lines, cells, first = list[int](), list[str](), line
            for row in islice(reader, ROWS_IN_A_CHUNK):
                if any(row):
                    cells += row if len(row) == width else _fitted(row, width, line)
                    lines.append(line)
                line = table.start + reader.line_num
            if line == first:
                return
            if lines:
                last_row = lines[-1]
                yield Chunk(lines, {key: cells[at::width] for key, at in header.places.items()})
            elif line - last_row > MOST_EMPTY_LINES:
                raise InputError(
                    f"line {last_row}: over {MOST_EMPTY_LINES:,} lines without a row follow, "
                    "which is the limit; remove them"
                )
    except csv.Error as error:
        raise InputError(f"line {line}: it is not a row ({error}); check its quotes") from None


def _header(table: Table) -> Header:
    if named := table.header:
        with located(f"line {named.number}"):
            return Header(find_columns(named.trimmed, table.file.notes), len(named.trimmed))
    table.require_no_column_numbers(_USUAL)
    first = next(line for line in table.top if line.number == table.start)
    keys = _WITHOUT_HEADER[: 6 if any(first.cells[4:]) else 4]
    return Header({key: place for place, key in enumerate(keys)}, len(keys))


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    if surplus := " ".join(row[width:]).strip():
        raise InputError(
            f"line {line}: '{clipped(surplus)}' is beyond the last column; "
            "name its column in a header, or put spaces between the ids of a list"
        )
    return row[:width] + [""] * (width - len(row))


def _lines(blocks: Iterable[str], table: Table, header: Header) -> Iterator[str]:
    """The lines as plain CSV, with the comments emptied."""
    ends_in_a_list = header.places.get("after") == header.width - 1
    for line, text in table.without_comments(_numbered(blocks, table.start), has_text=True):
        text = with_commas(text, header.width if ends_in_a_list else None)
        _require_whole_last_row(text, line, header)
        yield from io.StringIO(text)


def _numbered(blocks: Iterable[str], line: int) -> Iterator[tuple[int, str]]:
    for text in blocks:
        yield line, text
        line += text.count("\n")


def _require_whole_last_row(text: str, first_line: int, header: Header) -> None:
    """Refuse a last row that has no newline and alone lacks a column: it has been cut."""
    others, _, last = text.rpartition("\n")
    if last.strip():
        fewest = min((line.count(",") for line in others.split("\n") if line), default=0)
        if last.count(",") < min(fewest, max(header.places.values())):
            line = first_line + text.count("\n")
            raise InputError(
                f"line {line}: the file ends within the row '{clipped(last)}'; "
                "copy it again, or finish the line"
            )
