"""A flow file: a count, and a row for each flow."""

from typing import NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.files.text import TextFile, as_number, clipped, located, whole_number
from nocsim.io.ns3.rows import Row, cells_of, counted, first_row, rows_of
from nocsim.io.ns3.topology import TopologyFile
from nocsim.topology.network import Flags, Integers
from nocsim_kernels.runtime.arrays import Array

MOST_FLOWS = 2**23
_COLUMNS = ("source", "destination", "priority group", "port", "bytes", "start in seconds")


class Flows(NamedTuple):
    line: Integers
    source: Integers
    destination: Integers
    group: Integers
    bytes: Integers
    start_s: Array

    def refuse_any(self, wrong: Flags, complaint: str) -> None:
        if wrong.any():
            line, source, destination = (column[wrong.argmax()] for column in self[:3])
            raise InputError(
                f"line {line}: a flow goes from {source} to {destination}, {complaint}"
            )

    def only(self, kept: Flags | Integers) -> "Flows":
        return Flows(*(column[kept] for column in self))


def read_flows(file: TextFile, topology: TopologyFile) -> Flows:
    rows = rows_of(file)
    line, header = first_row(rows)
    with located(f"line {line}"):
        count = whole_number("the count of flows", header.replace(",", " "), 1, MOST_FLOWS)
    listed = counted(rows, count, "flows", file.notes)
    lines, table = np.array([line for line, _ in listed]), _numbers(listed)
    last = topology.nodes - 1
    ranges = (0, last), (0, last), (0, 7), (0, 2**16 - 1), (1, 2**48), (0, 2**48)
    for name, column, (least, most) in zip(_COLUMNS, table.T, ranges, strict=True):
        is_whole = name != _COLUMNS[-1]
        allowed = (np.floor(column) if is_whole else column).clip(least, most)
        if not (fits := column == allowed).all():
            raise InputError(
                f"line {lines[fits.argmin()]}: the {name} = {column[fits.argmin()]:.15g}, but it "
                f"should be a {'whole ' * is_whole}number from {least} to {most:,}"
            )
    source, destination, group, _, size = table[:, :5].T.astype(np.int64)
    flows = Flows(lines, source, destination, group, size, table[:, 5])
    at_switch = np.isin(source, [*topology.switches]) | np.isin(destination, [*topology.switches])
    flows.refuse_any(at_switch, "but one of those is a switch; name hosts")
    flows.refuse_any(source == destination, "which is the same host; remove it")
    return flows


def _numbers(rows: list[Row]) -> Array:
    try:
        table = np.loadtxt((row for _, row in rows), delimiter=",", quotechar='"', ndmin=2)
    except ValueError:
        table = np.zeros((0, 0))
    if table.shape == (len(rows), len(_COLUMNS)):
        return table
    line, row = next((x for x in rows if not _is_flow(x[1])), rows[0])
    raise InputError(
        f"line {line}: '{clipped(row)}' should be 6 plain numbers, with a point for a fraction: "
        f"{', '.join(_COLUMNS)}"
    )


def _is_flow(row: str) -> bool:
    numbers = [as_number(cell) for cell in cells_of(row)]
    return (
        row.isascii() and "_" not in row and len(numbers) == len(_COLUMNS) and None not in numbers
    )
