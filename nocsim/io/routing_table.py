"""Routing tables: a row for each router and destination, with the next router and perhaps VCs."""

import re
from functools import partial
from pathlib import Path

from nocsim.base.limits import MAX_ROUTERS, MAX_VCS
from nocsim.files.text import opened, whole_number
from nocsim.files.text_table import column_meaning, read_table

_NAMES = {
    "router": re.compile(r"(router|current|at|here|source|src)\w*"),
    "destination": re.compile(r"(dest|dst|target|goal)\w*"),
    "next": re.compile(r"(next|via|neighbou?r)\w*"),
    "vcs": re.compile(r"vcs?\d*|virtualchannels?"),
}


def read_rows(path: Path) -> list[list[int]]:
    with opened(path) as file:
        table = read_table(
            file, partial(column_meaning, patterns=_NAMES), "router,destination,next"
        )
        table.require_room(bytes_per_row=500)
        columns = table.meanings(_NAMES, 3)
        return [row for _, row in table.parsed(_row, list(_NAMES), columns, 3, repeats=True)]


def _row(router: str, destination: str, following: str, vcs: str) -> list[int]:
    return [
        whole_number("router", router, 0, MAX_ROUTERS - 1),
        whole_number("destination", destination, 0, MAX_ROUTERS - 1),
        whole_number("next", following, 0, MAX_ROUTERS - 1),
        *(whole_number("a VC", vc, 0, MAX_VCS - 1) for vc in vcs.split()),
    ]
