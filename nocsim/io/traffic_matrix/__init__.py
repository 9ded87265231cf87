"""Traffic matrices: rows of source, destination and load, a square of loads, or a Noxim table."""

import re
from array import array
from functools import cache, partial
from typing import Any, Literal, get_args

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_TITLE_CHARACTERS
from nocsim.base.model import suggestion
from nocsim.files import PathLike
from nocsim.files.text import opened
from nocsim.files.text_table import Table, column_meaning, plain_name, read_table
from nocsim.io.traffic_matrix.cells import NAMES, Nodes, read_load
from nocsim.io.traffic_matrix.noxim import NOXIM_NAMES, read_noxim
from nocsim.io.traffic_matrix.square import labels_of, read_square
from nocsim_kernels.runtime.arrays import Array

Format = Literal["pairs", "square", "noxim"]

_meaning = partial(column_meaning, patterns=NAMES | NOXIM_NAMES)
_PERCENT_COMMENT = re.compile(r"(?m)^[ \t]*+%(.*)")
_WANTED = "rows of source,destination,load"


def read_pairs(path: PathLike, format: Format | None = None) -> list[dict[str, Any]]:
    """Read a [traffic matrix](formats.md#traffic-matrices), as the `pairs` of `Matrix`.

    `format` is needed where no header tells it: "pairs" for rows of `source,destination,load`,
    "square" for a row of loads for each source, or "noxim".
    """
    if isinstance(rows := read_matrix(path, format), list):
        return rows
    return [{"source": int(a), "destination": int(b), "load": x} for a, b, x in rows.tolist()]


def read_matrix(path: PathLike, format: object = None) -> Array | list[dict[str, Any]]:
    """Noxim's rows, or else an array of source, destination and load, for the pairs with a load."""
    if format is not None and format not in (formats := get_args(Format)):
        raise InputError(f"format = {format!r} is not known; {suggestion(format, formats)}")
    with opened(path) as file:
        if format == "noxim":
            return read_noxim(file)
        comments = _PERCENT_COMMENT.findall(file.text, 0, MAX_TITLE_CHARACTERS)
        table = read_table(file, _meaning, _WANTED)
        format = format or _declared_format(table, comments)
        if format == "noxim":
            return read_noxim(file)
        rows = _listed(table) if format == "pairs" else read_square(table)
        if not len(rows := rows[rows[:, 2] > 0]):
            raise InputError(f"it has no load; write {_WANTED}")
        return rows


def _declared_format(table: Table, percent_comments: list[str]) -> Format:
    header = table.header
    if header and not (header.is_comment and percent_comments):
        meanings = {_meaning(plain_name(name)) for name in header.cells} - {None}
        if len(meanings) >= 2:
            return "noxim" if "pir" in meanings and "load" not in meanings else "pairs"
    if labels_of(table):
        return "square"
    if any(re.search(r"(?i)\b(pir|noxim)\b", comment) for comment in percent_comments):
        return "noxim"
    raise InputError(
        f"line {table.start}: no header says what its columns are; give, with the file, "
        f'format = "pairs" for {_WANTED}, format = "square" for a row of loads for each source, '
        'or format = "noxim" for a Noxim table'
    )


def _listed(table: Table) -> Array:
    table.require_no_column_numbers("source,destination,load")
    nodes = Nodes()
    ends = {key: cache(partial(nodes.node, key)) for key in ("source", "destination")}
    parts, lines = [], array("q")
    for batch in table.batches(list(NAMES), table.meanings(NAMES, 3), required=3):
        if "" in (loads := batch.columns["load"]):
            raise InputError(f"line {batch.lines[loads.index('')]}: load is missing; add it")
        columns = [batch.parsed(read, key) for key, read in (ends | {"load": read_load}).items()]
        parts.append(np.array(columns, float).T)
        lines.extend(batch.lines)
    rows = np.concatenate(parts)
    pairs = rows[:, :2].astype(np.int64) @ [2**31, 1]
    order = np.argsort(pairs, kind="stable")
    for at in np.flatnonzero(np.diff(pairs[order]) == 0)[:1]:
        first, again = order[at : at + 2]
        raise InputError(
            f"line {lines[again]}: {rows[again, 0]:.0f} to {rows[again, 1]:.0f} is also on line "
            f"{lines[first]}; give it once"
        )
    return rows
