"""A traffic matrix as a square of loads, with or without labels on its rows and columns."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files.text import located
from nocsim.files.text_table import Line, Table, column_meaning, decimal, trimmed
from nocsim.io.traffic_matrix.cells import LABEL, NAMES, NO_LOAD, Nodes, read_load
from nocsim_kernels.runtime.arrays import Array


class _Row(NamedTuple):
    line: int
    loads: Array
    width: int
    """Its cells up to the last that is not empty."""


def labels_of(table: Table) -> Line | None:
    """The row of a square's labels: nodes after a corner that is no number, or nodes in words."""
    for line in table.top:
        corner, *labels = line.trimmed
        if labels and all(map(LABEL.fullmatch, labels)):
            in_words = all(map(_has_word, [corner, *labels]))
            is_text = corner != "-" and decimal(corner) is None and not _has_word(corner)
            is_header = in_words or (is_text and len(labels) >= 2)
            if is_header and (_role(corner) or not line.is_comment):
                return line
        if line.number >= table.start and not line.is_comment:
            break
    return None


def read_square(table: Table) -> Array:
    """Rows of source, destination and load."""
    table, nodes = _from_first_row(table), Nodes()
    first = next((x for x in table.top if x.number >= table.start and not x.is_comment), None)
    corner, columns = None, list[int]()
    if header := table.header:
        labels = header.trimmed
        corner = None if LABEL.fullmatch(labels[0]) else labels.pop(0)
        with located(f"line {header.number}"):
            columns = [nodes.node("a column's label", label) for label in labels]
            if len(set(columns)) < len(columns):
                raise InputError("two columns have the same label; give each node one")
    is_labelled = corner is not None or bool(
        first and (_has_word(first.cells[0]) or 0 < len(columns) < len(first.trimmed))
    )
    rows, by_label = _rows(table, nodes if is_labelled else None)
    if not is_labelled:
        rows = _in_order(rows, len(columns), has_title=table.start > 1 and not header)
    size = len(columns or rows)
    columns = columns or by_label or list(range(size))
    if header and corner is not None and not (_role(corner) or nodes.word):
        _require_sure_labels(header, by_label, columns)
    for row in rows:
        if not row.width <= size <= len(row.loads):
            raise _not_square(row, size)
    loads = np.array([row.loads[:size] for row in rows]).reshape(len(rows), size)
    down, across = np.nonzero(loads)
    ends = [np.array(by_label or columns)[down], np.array(columns)[across]]
    if corner and _role(corner) == "destination":
        ends.reverse()
    return np.column_stack([*ends, loads[down, across]])


def _from_first_row(table: Table) -> Table:
    """The rows of idle nodes may come before the first number."""
    header = labels_of(table) or table.header
    lines = [x for x in table.top if not x.is_comment and x.number >= table.start]
    if not header and len(lines) > 1 and len(lines[1].cells) == len(lines[0].cells) + 1:
        counts = lines[0].cells == [str(node) for node in range(len(lines[0].cells))]
        header = lines[0] if counts else None  # between spaces, an empty corner cannot be seen
    title = [x for x in table.top if x.number < table.start and not set(x.cells) <= set(NO_LOAD)]
    last = header or (title[-1] if title else None)
    return replace(table, header=header, start=last.number + 1 if last else 1)


def _rows(table: Table, nodes: Nodes | None) -> tuple[list[_Row], list[int]]:
    """The rows, and their labels if there are `nodes` to read those."""
    rows, line_of, filled = list[_Row](), dict[int, int](), 0
    for line, cells in table.rows():
        with located(f"line {line}"):
            if nodes is not None:
                if not any(cells):
                    continue
                node = nodes.node("a row's label", cells.pop(0))
                if line_of.setdefault(node, line) != line:
                    raise InputError(f"node {node} is also on line {line_of[node]}; give it once")
            rows.append(_Row(line, np.array([*map(read_load, cells)]), len(trimmed(cells))))
        if nodes is None and (filled := filled + any(cells)) > len(cells) + 1 and any(cells):
            raise _not_square(rows[-1], filled)
    return rows, list(line_of)


def _in_order(rows: list[_Row], labels: int, has_title: bool) -> list[_Row]:
    """A row for each node. An empty one is an idle node's, unless the square is whole without."""
    filled = [row for row in rows if row.width]
    if not filled:
        return []
    size = labels or len(filled[0].loads)
    if not labels and len(rows) > size and filled[0].loads.tolist() == list(range(size)):
        return _in_order([x for x in rows if x.line > filled[0].line], size, False)  # from pandas
    if len(filled) == size or (len(rows) == len(filled) and not labels):
        return filled
    if len(rows) != size or (has_title and not rows[0].width):
        raise InputError(
            f"line {rows[0].line}: the square has {size} columns, but it is not clear which "
            f"{size} rows are theirs; write a 0 in each idle node's row, or label the rows"
        )
    return rows


def _require_sure_labels(header: Line, rows: list[int], columns: list[int]) -> None:
    """Plain numbers by a corner that says nothing are labels if rows and columns have the same."""
    if set(rows) != set(columns) or not (header.cells[0] or 0 in columns):
        raise InputError(
            f"line {header.number}: it may be labels, or loads after a cell that is no number; "
            "write src\\dst in the corner for labels, or else the load"
        )


def _not_square(row: _Row, size: int) -> InputError:
    return InputError(
        f"line {row.line}: it has {len(row.loads)} loads, but a square of {size} nodes has {size} "
        'in each row; mend it, or for rows of source,destination,load give format = "pairs"'
    )


def _has_word(cell: str) -> bool:
    return bool((label := LABEL.fullmatch(cell)) and label[1])


def _role(corner: str) -> str | None:
    """What a corner such as `dst\\src` says that the rows are."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", corner).lower())
    roles = (column_meaning(word.removesuffix("s"), NAMES) for word in words)
    return next((role for role in roles if role in ("source", "destination")), None)
