"""From the ids in a file to the rows of a graph."""

import numpy as np

from nocsim.workload.graphs.columns import Column

UNKNOWN = -1
_AT_ONCE = 2**21


class IdIndex:
    """The copies of a multicast may share an id, which then stands for all of them."""

    def __init__(self, ids: Column, copy: Column | None = None) -> None:
        self._shared = np.zeros(len(ids), np.bool_)
        if copy is not None:
            self._shared[1:] = (copy[1:] > 0) & (ids[1:] == ids[:-1])
        self._rows = np.argsort(ids, kind="stable").astype(np.int32)
        self._sorted = ids[self._rows]

    def repeated(self) -> tuple[int, int] | None:
        """Two rows that have the same id but should not."""
        again = (self._sorted[1:] == self._sorted[:-1]) & ~self._shared[self._rows[1:]]
        if not again.any():
            return None
        place = int(again.argmax())
        return int(self._rows[place]), int(self._rows[place + 1])

    def rows(self, wanted: Column) -> Column:
        """The first row of each id, or UNKNOWN."""
        rows = np.full(len(wanted), UNKNOWN, np.int32)
        for first in range(0, len(wanted) if len(self._rows) else 0, _AT_ONCE):
            # A search in order stays in the cache.
            order = first + np.argsort(wanted[first : first + _AT_ONCE])
            places = np.searchsorted(self._sorted[:-1], some := wanted[order])
            rows[order] = np.where(self._sorted[places] == some, self._rows[places], UNKNOWN)
        return rows

    def pairs(self, key: str, waiters: Column, rows: Column) -> Column:
        """A multicast leaves once, but has arrived only when all its copies have."""
        if key == "after" and self._shared.any():
            firsts = np.append(np.flatnonzero(~self._shared), len(self._shared))
            copies = firsts[np.searchsorted(firsts, rows) + 1] - rows
            waiters, rows = waiters.repeat(copies), rows.repeat(copies) + places_in_runs(copies)
        return np.column_stack([waiters, rows])


def places_in_runs(lengths: Column) -> Column:
    """0, 1, 2, 0, 1 for runs of 3 and 2."""
    ends = np.cumsum(lengths, dtype=np.int64)
    places: Column = np.arange(lengths.sum(dtype=np.int64)) - (ends - lengths).repeat(lengths)
    return places


def unless_row_numbers(ids: Column) -> Column | None:
    counts_up = ids.dtype.kind in "iu" and np.array_equal(ids, np.arange(len(ids), dtype=np.int32))
    return None if counts_up else ids
