"""Traffic matrices: rows of source, destination and load, or a square of loads."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files import PathLike
from nocsim.files.text import TextFile, as_number, clipped, located, opened, whole_number
from nocsim.files.text_table import REMARK, Row, plain_name, read_cells, without_empty_columns
from nocsim.io.noxim import looks_like_noxim, read_noxim

# Column names, in lower case and without punctuation or spaces.
_NAMES = {
    "source": re.compile(r"(source|src|from|sender)(node)?(id)?"),
    "destination": re.compile(r"(destination|dest|dst|to|target|receiver)(node)?(id)?"),
    "load": re.compile(r"(load|rate)(in)?(flits(per)?cycle)?|flits(per)?cycle"),
}
_LABEL = re.compile(r"[^\d#.,+-]*?([0-9]{1,9})(\.0+)?")
_NO_LOAD = ("", "-")

# The line, and the cells that give the source, the destination and the load.
Entry = tuple[int, str, str, str]


def read_traffic_matrix(path: PathLike) -> list[dict[str, Any]]:
    """Loads are flits per cycle. Pairs with none are left out."""
    with opened(path) as file:
        rows, line_of = [], dict[tuple[int, int], int]()
        for line, source, destination, load in _entries(file):
            with located(f"line {line}"):
                pair = (_node("source", source), _node("destination", destination))
                if pair in line_of:
                    raise InputError(
                        f"{pair[0]} to {pair[1]} is also on line {line_of[pair]}; give it once"
                    )
                line_of[pair] = line
                if flits := _load(load):
                    rows.append({"source": pair[0], "destination": pair[1], "load": flits})
        if not rows:
            raise InputError("it has no load; write rows of source,destination,load")
        return rows


def _entries(file: TextFile) -> Iterator[Entry]:
    rows = read_cells(file)
    for place, row in enumerate(rows):
        if len(_places(row)) >= 2:
            header, *data = without_empty_columns(rows[place:])
            return _listed(data, _named_places(header))
    rows = list(dropwhile(_is_title, rows))
    if not rows:
        return iter(())
    rows = without_empty_columns(rows)
    if _has_column_labels(rows):
        return _square(rows[1:], [cell for cell in rows[0].cells if cell][1 - len(rows) :])
    if len(rows[0].cells) == 3 and (len(rows) != 3 or _is_list(rows)):
        return _listed(rows, [0, 1, 2])
    return _square(rows, [str(node) for node in range(len(rows))])


def _is_title(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    numbers = sum(bool(_LABEL.fullmatch(cell)) or _number(cell) is not None for cell in cells)
    return as_number(cells[0]) is None and (numbers < 2 or 2 * numbers <= len(cells))


def _places(header: Row) -> dict[str, int]:
    names = list(enumerate(map(plain_name, header.cells)))
    return {key: at for key, known in _NAMES.items() for at, name in names if known.fullmatch(name)}


def _named_places(header: Row) -> list[int]:
    places = _places(header)
    if absent := [key for key in _NAMES if key not in places]:
        raise InputError(
            f"line {header.line}: there is no column {absent[0]}; "
            "name them source, destination and load (in flits per cycle)"
        )
    for place, cell in enumerate(header.cells):
        if place not in places.values() and not REMARK.fullmatch(plain_name(cell)):
            raise InputError(
                f"line {header.line}: the column '{clipped(cell)}' is not understood; remove it"
            )
    if unnamed := [
        at for at in range(max(places.values()), len(header.cells)) if not header.cells[at]
    ]:
        raise InputError(
            f"line {header.line}: column {unnamed[0] + 1} has values but no name; remove them"
        )
    return [places[key] for key in _NAMES]


def _listed(rows: list[Row], places: list[int]) -> Iterator[Entry]:
    for line, cells in rows:
        source, destination, load = (cells[place] for place in places)
        if not load:
            raise InputError(f"line {line}: load is missing; add it")
        yield line, source, destination, load


def _is_list(rows: list[Row]) -> bool:
    """Whether three rows of three are a list: they start with nodes, and some node is above 1."""
    ends = [_number(cell) for row in rows for cell in row.cells[:2]]
    if not all(end is not None and end.is_integer() for end in ends):
        return False
    if max(filter(None, ends), default=0) > 1:
        return True
    raise InputError(
        "it may be three pairs or a matrix of three nodes; "
        "add the header source,destination,load, or label the matrix's rows and columns"
    )


def _has_column_labels(rows: list[Row]) -> bool:
    labels = [cell for cell in rows[0].cells if cell]
    nodes = len(rows) - 1
    if not nodes or len(labels) not in (nodes, nodes + 1):
        return False
    if len(labels) > nodes and _number(labels[0]) is not None:
        return False
    found = [_LABEL.fullmatch(label) for label in labels[-nodes:]]
    return len({int(match[1]) for match in found if match}) == nodes


def _square(rows: list[Row], destinations: list[str]) -> Iterator[Entry]:
    """The entries of a square table. Without labels, the rows are in the order of the columns."""
    nodes, width = len(rows), len(rows[0].cells)
    labels = [_LABEL.fullmatch(row.cells[0]) for row in rows]
    labelled = width == nodes + 1 and len({each[1] for each in labels if each}) == nodes
    for (line, cells), node in zip(rows, destinations, strict=True):
        if width != nodes + labelled:
            raise InputError(
                f"line {line}: the table has {nodes} rows of {width} columns; "
                "make it a square of loads, or rows of source,destination,load"
            )
        for destination, load in zip(destinations, cells[labelled:], strict=True):
            yield line, cells[0] if labelled else node, destination, load


def _node(key: str, cell: str) -> int:
    label = _LABEL.fullmatch(cell)
    return whole_number(key, label[1] if label else cell, 0, 2**31 - 1)


def _number(cell: str) -> float | None:
    return as_number(cell.replace(",", "."))


def _load(cell: str) -> float:
    load = 0 if cell in _NO_LOAD else _number(cell.removesuffix("%"))
    if load is None or load < 0:
        raise InputError(f"load = {clipped(cell)}, but it should be flits per cycle, 0 or more")
    return load / 100 if cell.endswith("%") else load


def read_pairs(path: PathLike) -> list[dict[str, Any]]:
    """Read a traffic matrix, as the `pairs` of `Matrix`.

    The file is a Noxim table, a square table of loads, or rows of `source,destination,load`.
    """
    with opened(path) as file:
        read = read_noxim if looks_like_noxim(file) else read_traffic_matrix
    return read(path)
