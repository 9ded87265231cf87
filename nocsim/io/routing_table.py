"""Routing tables: a row for each router and destination, with the next router and perhaps VCs."""

import re
from functools import partial
from pathlib import Path

from nocsim.base.limits import MAX_ROUTERS, MAX_VCS
from nocsim.files.text import located, opened, whole_number
from nocsim.files.text_table import (
    REMARK,
    Row,
    checked_columns,
    column_meaning,
    plain_name,
    read_table,
)

_NAMES = {
    "router": re.compile(r"(router|current|at|here|source|src)\w*"),
    "destination": re.compile(r"(dest|dst|target|goal)\w*"),
    "next": re.compile(r"(next|via|neighbou?r)\w*"),
    "vcs": re.compile(r"vcs?\d*|virtualchannels?"),
}
_ROUTERS = ("router", "destination", "next")
_meaning = partial(column_meaning, patterns=_NAMES)


def read_rows(path: Path) -> list[list[int]]:
    with opened(path) as file:
        header, rows = read_table(file, _meaning, "router,destination,next")
        width = max(len(row.cells) for row in rows)
        meanings = _meanings(header) if header else [*_NAMES, *["vcs"] * width]
        return [_numbers(row, meanings) for row in rows]


def _meanings(header: Row) -> list[str]:
    """Columns without a name hold further VCs, except at the front, where they number the rows."""
    first = next(place for place, cell in enumerate(header.cells) if cell)
    meanings: list[str | None] = ["remark"] * first
    for name in map(plain_name, header.cells[first:]):
        meanings.append(
            "vcs" if not name else "remark" if REMARK.fullmatch(name) else _meaning(name)
        )
    return checked_columns(header, meanings, _ROUTERS, "router, destination, next and vcs")


def _numbers(row: Row, meanings: list[str]) -> list[int]:
    cells = list(zip(meanings, row.cells, strict=False))
    with located(f"line {row.line}"):
        routers = [
            whole_number(meaning, dict(cells).get(meaning, ""), 0, MAX_ROUTERS - 1)
            for meaning in _ROUTERS
        ]
        vcs = " ".join(cell for meaning, cell in cells if meaning == "vcs").split()
        return routers + [whole_number("a VC", vc, 0, MAX_VCS - 1) for vc in vcs]
