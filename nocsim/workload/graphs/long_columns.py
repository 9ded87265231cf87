"""Columns that may be too long for memory: they are joined and sorted piece by piece, on disk."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from nocsim.files import spool, write_all
from nocsim.files.spool import in_pieces, is_on_disk, mapped, on_disk, pieces, zeros_on_disk
from nocsim.workload.graphs.columns import Column, narrow

MOST_ROWS_IN_MEMORY = 2**21
_MARKS_IN_A_RUN = 256
_RUNS_AT_ONCE = 32


class GrowingColumn:
    """A column in the narrowest type for what it has been given. A long one moves to disk."""

    def __init__(self, may_move: bool = True, dtype: Any = None) -> None:
        self._may_move, self._is_typed = may_move, dtype is not None
        self._begin(np.dtype(dtype or np.int8))

    def _begin(self, dtype: np.dtype[Any]) -> None:
        self._type, self._rows = dtype, 0
        self._file: Any = io.BytesIO()

    def extend(self, values: Column) -> None:
        values = values if values.dtype.kind == "S" else narrow(values)
        wider = common_type(self._type, values.dtype) if self._is_typed else values.dtype
        if wider != self._type:
            earlier = self.values()
            self._begin(wider)
            for piece in in_pieces(earlier):
                self._write(piece)
        self._is_typed = True
        self._write(values)

    def _write(self, values: Column) -> None:
        self._rows += len(values)
        with on_disk():
            is_long = self._may_move and self._rows > MOST_ROWS_IN_MEMORY
            if is_long and isinstance(held := self._file, io.BytesIO):
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                write_all(self._file, held.getbuffer())
            write_all(self._file, values.astype(self._type).tobytes())

    def values(self) -> Column:
        """The whole column, after which it takes no more."""
        if isinstance(self._file, io.BytesIO):
            return np.frombuffer(self._file.getbuffer(), self._type)
        with self._file:
            return mapped(self._file, 0, (self._rows,), self._type).view(np.ndarray)

    def __del__(self) -> None:
        if not isinstance(self._file, io.BytesIO):
            self._file.close()


def common_type(one: np.dtype[Any], other: np.dtype[Any]) -> np.dtype[Any]:
    """A type for the values of both. Where no whole number holds them, it is text."""
    common = np.result_type(one, other)
    return np.dtype("U20") if common.kind == "f" else common


def joined(parts: Iterable[Column], may_move: bool = True, dtype: Any = None) -> Column:
    """The parts as one column, of at least that type."""
    column = GrowingColumn(may_move, dtype)
    for part in parts:
        column.extend(part)
    return column.values()


def joined_tables(parts: Iterable[Mapping[str, Column]]) -> dict[str, Column]:
    columns = defaultdict[str, GrowingColumn](GrowingColumn)
    for part in parts:
        for key, values in part.items():
            columns[key].extend(values)
    return {key: column.values() for key, column in columns.items()}


def zeros(rows: int, dtype: Any, on_disk: bool) -> Column:
    return zeros_on_disk(rows, dtype) if on_disk else np.zeros(rows, dtype)


def in_order(keys: Column, *others: Column) -> list[Column]:
    """The columns, sorted by the first. Rows with equal keys keep their order.

    On disk, runs are sorted, and then the part of each that lies between two marks is merged.
    """
    columns = [keys, *others]
    ahead = (keys[rows.start : rows.stop + 1] for rows in pieces(len(keys)))
    if all((each[:-1] <= each[1:]).all() for each in ahead):
        return columns
    if not is_on_disk(keys):
        return _sorted(columns)
    runs = _stored(columns, (_sorted([x[rows] for x in columns]) for rows in pieces(len(keys))))
    step = max(spool.ROWS_AT_ONCE // _MARKS_IN_A_RUN, 1)
    samples = np.concatenate([runs[0][rows][::step].copy() for rows in pieces(len(keys))])
    marks = np.sort(samples)[::_MARKS_IN_A_RUN]
    own = ((x.start, runs[0][x]) for x in pieces(len(keys)))
    cuts = [first + np.append(run.searchsorted(marks), len(run)) for first, run in own]

    def merged(firsts: Column, stops: Column) -> list[Column]:
        parts = [slice(*ends) for ends in zip(firsts, stops, strict=True)]
        return _sorted([_gathered(column, parts) for column in runs])

    return _stored(columns, (merged(*ends) for ends in pairwise(np.transpose(cuts))))


def _gathered(column: Column, parts: list[slice]) -> Column:
    """A few parts at a time, as the system may map megabytes around each."""
    spool.give_back_pages()
    few = ([column[x] for x in parts[some]] for some in pieces(len(parts), _RUNS_AT_ONCE))
    return np.concatenate([np.concatenate(each) for each in few])


def _sorted(columns: list[Column]) -> list[Column]:
    if len(columns) == 1:
        return [np.sort(columns[0])]
    order = columns[0].argsort(kind="stable")
    return [column[order] for column in columns]


def _stored(like: list[Column], parts: Iterable[list[Column]]) -> list[Column]:
    columns = [GrowingColumn(dtype=each.dtype) for each in like]
    for part in parts:
        for column, values in zip(columns, part, strict=True):
            column.extend(values)
    return [column.values() for column in columns]
