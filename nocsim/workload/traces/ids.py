"""From the ids in a file to the rows of a graph, by sorting both, so that any number fit."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from nocsim.files.spool import in_pieces, is_on_disk, pieces
from nocsim.workload.graphs.columns import Column
from nocsim.workload.graphs.long_columns import common_type, in_order, joined, joined_tables


class IdIndex:
    """The copies of a multicast may share an id, which then stands for all of them.

    An id that is a number is the same as the text of its digits.
    """

    def __init__(self, ids: Column, copy: Column | None = None) -> None:
        self._copy = np.broadcast_to(0, len(ids)) if copy is None else copy
        places = joined((np.arange(x.start, x.stop) for x in pieces(len(ids))), is_on_disk(ids))
        self._ids, self._rows = in_order(ids, places)

    def repeated(self) -> tuple[int, int] | None:
        """Two rows that have the same id but should not."""
        for piece in pieces(len(self._ids)):
            ids, rows = (x[piece.start : piece.stop + 1] for x in (self._ids, self._rows))
            earlier, later = (x[ids[1:] == ids[:-1]] for x in (rows[:-1], rows[1:]))
            if (again := (later - 1 != earlier) | (self._copy[later] == 0)).any():
                return int(earlier[again][0]), int(later[again][0])
        return None

    def find(self, wanted: Column, beside: Column, every_copy: bool = False) -> "Found":
        """The row of each id that is wanted, with what stands beside that id.

        A multicast leaves once, but has arrived only when `every_copy` has.
        """
        kind = common_type(self._ids.dtype, wanted.dtype)
        ids, rows = in_order(_as(self._ids, kind), self._rows)
        wanted, beside = in_order(_as(wanted, kind), beside)

        def parts() -> Iterator[dict[str, Column]]:
            for piece in chain([slice(0)], pieces(len(wanted))):
                firsts, stops = (ids.searchsorted(wanted[piece], x) for x in ("left", "right"))
                counts = stops - firsts if every_copy else (stops - firsts).clip(max=1)
                yield {
                    "rows": rows[firsts.repeat(counts) + places_in_runs(counts)],
                    "beside": beside[piece].repeat(counts),
                    "unknown": wanted[piece][counts == 0],
                    "beside_unknown": beside[piece][counts == 0],
                }

        return Found(**joined_tables(parts()))


class Found(NamedTuple):
    rows: Column
    beside: Column
    unknown: Column
    """The ids that no row has."""
    beside_unknown: Column


def _as(column: Column, kind: np.dtype[Any]) -> Column:
    return column if column.dtype == kind else joined(in_pieces(column), dtype=kind)


def as_pairs(waiters: Column, awaited: Column) -> Column:
    parts = (np.column_stack([waiters[x], awaited[x]]).ravel() for x in pieces(len(waiters)))
    return joined(parts).reshape(-1, 2)


def places_in_runs(lengths: Column) -> Column:
    """0, 1, 2, 0, 1 for runs of 3 and 2."""
    ends = np.cumsum(lengths, dtype=np.int64)
    places: Column = np.arange(lengths.sum(dtype=np.int64)) - (ends - lengths).repeat(lengths)
    return places


def unless_row_numbers(ids: Column) -> Column | None:
    are_places = (np.array_equal(ids[x], np.arange(x.start, x.stop)) for x in pieces(len(ids)))
    return None if ids.dtype.kind in "iu" and all(are_places) else ids
