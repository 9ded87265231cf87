"""A trace's text as chunks of cells, by column."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.files.cells import require_one_separator, with_commas
from nocsim.files.text import as_number, clipped, located, require_text
from nocsim.workload.traces.columns import RANGES, column_key, find_columns

ROWS_IN_A_CHUNK = 2**12
MOST_TITLE_LINES = 1000
# A spreadsheet's #N/A or #REF! is a broken cell, and must not hide its row.
_COMMENT = re.compile(r"""\n[ \t]*"?(?:#(?!N/A|[A-Z/0]+[!?])|%|//).*""")
_WITHOUT_HEADER = ("cycle", "source", "destination", "flits", "id", "after")


class Header(NamedTuple):
    places: dict[str, int]
    width: int
    lines: int
    """Those above the first row, the title's too."""


class Chunk(NamedTuple):
    lines: list[int]
    """The line of each row."""
    cells: dict[str, list[str]]


def read_chunks(blocks: Iterator[str], notes: list[str]) -> Iterator[Chunk]:
    """Each block of text ends with a line."""
    require_text(top := next(blocks, ""))
    header = _find_header(top.split("\n", MOST_TITLE_LINES)[:MOST_TITLE_LINES], notes)
    below = chain(top.split("\n", header.lines)[header.lines :], blocks)
    reader = csv.reader(_lines(below, header, notes), skipinitialspace=True, strict=True)
    width, line = header.width, header.lines + 1
    try:
        while True:
            lines, cells, first = list[int](), list[str](), line
            for row in islice(reader, ROWS_IN_A_CHUNK):
                if any(row):
                    cells += row if len(row) == width else _fitted(row, width, line)
                    lines.append(line)
                line = header.lines + reader.line_num + 1
            if line == first:
                return
            yield Chunk(lines, {key: cells[at::width] for key, at in header.places.items()})
    except csv.Error as error:
        raise InputError(f"line {line}: it is not a row ({error}); check its quotes") from None


def _fitted(row: list[str], width: int, line: int) -> list[str]:
    if surplus := "".join(row[width:]).strip():
        raise InputError(
            f"line {line}: '{clipped(surplus)}' is beyond the last column; "
            "name its column in a header, or put spaces between the ids of a list"
        )
    return row[:width] + [""] * (width - len(row))


def _lines(blocks: Iterable[str], header: Header, notes: list[str]) -> Iterator[str]:
    """The lines as plain CSV, with the comments emptied."""
    line, ends_in_a_list = header.lines + 1, header.places.get("after") == header.width - 1
    for text in blocks:
        text = _without_comments(text, line, header, notes)
        require_one_separator(text, line)
        text = with_commas(text, header.width if ends_in_a_list else None)
        _require_whole_last_row(text, line, header)
        yield from io.StringIO(text)
        line += text.count("\n")


def _without_comments(text: str, line: int, header: Header, notes: list[str]) -> str:
    first_is_a_number = any(at == 0 and key in RANGES for key, at in header.places.items())

    def emptied(comment: re.Match[str]) -> str:
        if _numbers(_cells(comment[0][1:])[1:]) >= 2:
            if not first_is_a_number:
                number = line + comment.string.count("\n", 0, comment.start())
                raise InputError(
                    f"line {number}: '{clipped(comment[0])}' may be a row or a comment; "
                    "put ' before its first cell, or remove the line"
                )
            notes.append("rows that start with #, % or // are left out, as comments")
        return "\n"

    return _COMMENT.sub(emptied, f"\n{text}")[1:]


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


def _cells(line: str) -> list[str]:
    """Those at the start of a line of the title or a comment, which may be any text."""
    return next(csv.reader([with_commas(line[:10_000])], skipinitialspace=True), [])


def _numbers(cells: list[str]) -> int:
    return sum(as_number(cell) is not None for cell in cells)


def _find_header(top: list[str], notes: list[str]) -> Header:
    """The header is the last line above the rows that names a source and a destination."""
    rows = [_cells(line.lstrip("#%/ ")) for line in top]
    counts = [
        0 if _COMMENT.match(f"\n{x}") else _numbers(y) for x, y in zip(top, rows, strict=True)
    ]
    named = None
    for number, (cells, numbers) in enumerate(zip(rows, counts, strict=True), 1):
        if {"source", "destination"} <= set(map(column_key, cells)):
            if not (named and _COMMENT.match(f"\n{top[number - 1]}")):
                named = number
        elif numbers >= (2 if named else 3):
            break
    if named:
        with located(f"line {named}"):
            return Header(find_columns(rows[named - 1], notes), len(rows[named - 1]), named)
    for above, (cells, numbers) in enumerate(zip(rows, counts, strict=True)):
        # It is lenient, so that a faulty first row is no title.
        if numbers >= max(1, min(3, sum(map(bool, cells)) / 2)):
            return _without_header(top, rows, above)
    raise InputError("it has no rows; write cycle,source,destination,flits and a row of those")


def _without_header(top: list[str], rows: list[list[str]], above: int) -> Header:
    first = [cell.strip() for cell in rows[above] if cell.strip()]
    if above and len(names := list(filter(None, rows[above - 1]))) >= 3:
        is_comment = _COMMENT.match(f"\n{top[above - 1]}")
        if sum(map(bool, map(column_key, names))) >= 2 or (
            len(names) == len(first) and not is_comment
        ):
            with located(f"line {above}"):
                find_columns(names, [])
    if first == list(map(str, range(len(first)))):
        raise InputError(
            f"line {above + 1}: '{clipped(top[above])}' may be a message, or the column numbers "
            "that pandas writes; put the header cycle,source,destination,flits above it, or in "
            "its place"
        )
    keys = _WITHOUT_HEADER[: 6 if any(rows[above][4:]) else 4]
    return Header({key: place for place, key in enumerate(keys)}, len(keys), above)
