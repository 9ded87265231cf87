"""A graph of messages from a CSV file."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_MESSAGES
from nocsim.files.text import clipped, require_text
from nocsim.workload.graphs.columns import Column
from nocsim.workload.graphs.graph import MessageGraph
from nocsim.workload.traces.columns import RANGES, WAITS
from nocsim.workload.traces.csv.digits import split_digits
from nocsim.workload.traces.csv.layout import COMMENT, SPACES, Layout, find_layout
from nocsim.workload.traces.csv.rows import Rows
from nocsim.workload.traces.csv.words import split_words
from nocsim.workload.traces.ids import UNKNOWN, IdIndex, unless_row_numbers
from nocsim.workload.traces.stream import unpacked

CHUNK_CHARACTERS = 2**19
LONGEST_LINE = 2**26
_MOST_LINES_IN_A_CELL = 100


def read_csv(path: Path, nodes: int | None, dependencies: bool, notes: list[str]) -> MessageGraph:
    rows = Rows(nodes)
    with unpacked(path) as stream:
        encoding = json.detect_encoding(stream.read(4))
        stream.seek(0)
        with io.TextIOWrapper(stream, encoding, errors="replace") as file:
            _read_rows(file, rows, notes)
    if not rows.count:
        raise InputError("it has no rows below its header; add some")
    columns, ids = {key: rows.take(key) for key in RANGES}, rows.take("id")
    waits = _find_waits(rows, ids, columns["copy"], WAITS if dependencies else ())
    return MessageGraph(**columns, **waits, ids=unless_row_numbers(rows.labels.spelt(ids)))


def _read_rows(file: TextIO, rows: Rows, notes: list[str]) -> None:
    chunks = _chunks(file)
    require_text(top := next(chunks, ""))
    layout = find_layout(top, notes)
    line = layout.lines_above + 1
    for text in chain(top.split("\n", layout.lines_above)[layout.lines_above :], chunks):
        if not text.endswith("\n"):
            _require_whole_last_row(text, line, layout)
            text += "\n"
        chunk = split_digits(text, line, layout) or split_words(text, line, layout, rows.labels)
        rows.add(chunk)
        line += text.count("\n")
        if rows.count > MAX_MESSAGES:
            raise InputError(f"it has over {MAX_MESSAGES:,} rows; split it")


def _chunks(file: TextIO) -> Iterator[str]:
    """Read the text in chunks that each end with a row, even where a quoted remark spans lines."""
    while text := file.read(CHUNK_CHARACTERS):
        for _ in range(_MOST_LINES_IN_A_CELL):
            text += (rest := file.readline(LONGEST_LINE))
            if len(rest) == LONGEST_LINE:
                raise InputError("a line has no end; check that it is the file you meant")
            if text.count('"') % 2 == 0:
                break
        yield text


def _require_whole_last_row(text: str, first_line: int, layout: Layout) -> None:
    """Refuse a last row that has no newline and alone lacks a column: it has been cut."""
    *others, last = text.split("\n")
    if layout.separator == SPACES or not last.strip() or COMMENT.match(last):
        return
    fewest = min((line.count(layout.separator) for line in others if line), default=0)
    if last.count(layout.separator) < min(fewest, max(layout.places.values())):
        raise InputError(
            f"line {first_line + len(others)}: the file ends within the row '{clipped(last)}'; "
            "copy it again, or finish the line"
        )


def _find_waits(rows: Rows, ids: Column, copy: Column, keys: tuple[str, ...]) -> dict[str, Column]:
    index, lines, waits = IdIndex(ids, copy), rows.take("line"), {}

    def spelt(code: Column) -> str:
        return clipped(str(rows.labels.spelt(code[:1])[0]))

    if both := index.repeated():
        raise InputError(
            f"line {lines[both[1]]}: id = {spelt(ids[both[1] :])}, but line {lines[both[0]]} "
            "has that id too; give each row its own"
        )
    for key in keys:
        waiters, wanted = rows.take(f"{key} rows"), rows.take(f"{key} ids")
        known = (found := index.rows(wanted)) != UNKNOWN
        if (unknown := ~known & ~np.isin(wanted, rows.labels.nothing())).any():
            raise InputError(
                f"line {lines[waiters[unknown][0]]}: {key} has {spelt(wanted[unknown])}, but no "
                "row has that id; list ids with spaces between them (with no id column, rows "
                "count from 0)"
            )
        waits[key] = index.pairs(key, waiters[known], found[known])
    return waits
