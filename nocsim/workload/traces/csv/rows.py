"""From the values of a chunk to rows of a graph, or to the line that is wrong."""

from collections import defaultdict

import numpy as np

from nocsim.base.errors import InputError
from nocsim.workload.graphs.columns import Column, narrow
from nocsim.workload.graphs.graph import DELAY
from nocsim.workload.traces.columns import RANGES, WAITS, require_nodes
from nocsim.workload.traces.csv.labels import Labels
from nocsim.workload.traces.csv.layout import Chunk, Values
from nocsim.workload.traces.csv.words import out_of_range
from nocsim.workload.traces.ids import places_in_runs

_NO_VALUES = Values(np.zeros(0, np.int64), np.zeros(0, np.int64))


class Rows:
    """Gathers the chunks. A row of the file with several destinations becomes a row for each."""

    def __init__(self, nodes: int | None) -> None:
        self.labels = Labels()
        self.count = 0
        self._nodes, self._rows_in_file = nodes, 0
        self._columns: dict[str, GrowingColumn] = defaultdict(GrowingColumn)

    def add(self, chunk: Chunk) -> None:
        _require_values_in_range(chunk)
        columns = {key: _single(chunk, key) for key in RANGES if key != "destination"}
        columns |= {"id": self._ids(chunk), "line": chunk.lines}
        targets = chunk.values["destination"]
        targets = Values(*(each[targets.numbers != DELAY] for each in targets))
        counts = np.bincount(targets.rows, minlength=len(chunk.lines))
        _require_whole_rows(chunk, columns, counts > 0)
        copies = counts.clip(min=1)
        if len(copies) < copies.sum():
            columns = {key: column.repeat(copies) for key, column in columns.items()}
            columns["copy"] |= places_in_runs(copies) > 0
        columns["destination"] = np.full(copies.sum(), DELAY)
        columns["destination"][(counts > 0).repeat(copies)] = targets.numbers
        lines = columns["line"]
        require_nodes(
            columns["source"], columns["destination"], self._nodes, lambda at: f"line {lines[at]}"
        )
        self._keep(columns | _waits(chunk, self.count + np.cumsum(copies) - copies))
        self._rows_in_file += len(chunk.lines)
        self.count += len(lines)

    def take(self, key: str) -> Column:
        """A whole column, which is then forgotten."""
        return self._columns.pop(key).values()

    def _keep(self, columns: dict[str, Column]) -> None:
        for key, column in columns.items():
            self._columns[key].extend(column)

    def _ids(self, chunk: Chunk) -> Column:
        numbers = self._rows_in_file + np.arange(len(chunk.lines))
        if "id" not in chunk.values:
            return numbers
        ids, nameless = _single(chunk, "id"), ~_given(chunk, "id")
        ids[nameless] = [self.labels.code(f"(row {number})") for number in numbers[nameless]]
        return ids


def _waits(chunk: Chunk, graph_rows: Column) -> dict[str, Column]:
    waits = {key: chunk.values.get(key, _NO_VALUES) for key in WAITS}
    waiters = {f"{key} rows": graph_rows[values.rows] for key, values in waits.items()}
    return waiters | {f"{key} ids": values.numbers for key, values in waits.items()}


def _given(chunk: Chunk, key: str) -> Column:
    return np.bincount(chunk.values.get(key, _NO_VALUES).rows, minlength=len(chunk.lines)) > 0


def _single(chunk: Chunk, key: str) -> Column:
    """An empty cell is 0."""
    rows, numbers = chunk.values.get(key, _NO_VALUES)
    column = np.zeros(len(chunk.lines), np.int64)
    column[rows] = numbers
    return column


def _require_values_in_range(chunk: Chunk) -> None:
    for key, (least, most) in RANGES.items():
        rows, numbers = chunk.values.get(key, _NO_VALUES)
        if (wrong := (numbers < least) | (numbers > most)).any():
            error = out_of_range(key, str(numbers[wrong][0]))
            raise InputError(f"line {chunk.lines[rows[wrong][0]]}: {error}")


def _require_whole_rows(chunk: Chunk, columns: dict[str, Column], sends: Column) -> None:
    in_flits, in_bytes = columns["flits"] > 0, columns["bytes"] > 0
    timed = _given(chunk, "cycle") | _given(chunk, "after") | _given(chunk, "after_sent")
    delays = _given(chunk, "delay_cycles") | _given(chunk, "destination")
    complaints = {
        "source is missing; add it": ~_given(chunk, "source"),
        "destination is missing; add it": ~sends & (in_flits | in_bytes | ~delays),
        "its size is missing or 0; give it flits or bytes": sends & ~(in_flits | in_bytes),
        "it has flits and bytes; give one of them": in_flits & in_bytes,
        "it has a destination and delay_cycles; give the delay a row of its own": (
            sends & (columns["delay_cycles"] > 0)
        ),
        "cycle is missing; write 0 for the start": ~timed & ("cycle" in chunk.values),
    }
    firsts = {complaint: wrong.argmax() for complaint, wrong in complaints.items() if wrong.any()}
    if firsts:
        complaint = min(firsts, key=firsts.__getitem__)
        raise InputError(f"line {chunk.lines[firsts[complaint]]}: {complaint}")


class GrowingColumn:
    """A column that grows in one block, as many small pieces would not go back to the system."""

    def __init__(self) -> None:
        self._data = bytearray()
        self._type: np.dtype[np.generic] = np.dtype(np.int8)

    def extend(self, numbers: Column) -> None:
        if (wider := narrow(numbers).dtype).itemsize > self._type.itemsize:
            self._data, self._type = bytearray(self.values().astype(wider).data), wider
        self._data += numbers.astype(self._type).tobytes()

    def values(self) -> Column:
        return np.frombuffer(self._data, self._type)
