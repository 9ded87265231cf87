"""Laying ranks out on a grid, in which dead nodes and memories are holes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nocsim.base.errors import InputError
from nocsim.workload.collectives.limits import require_rank, require_room
from nocsim.workload.graphs.columns import Column

DEAD, MEMORY = -1, -2


@dataclass(frozen=True, eq=False)
class Places:
    """The nodes in the order of a placement.

    Settings name a rank by its place, which no fault changes. Graphs count only the ranks that
    are there.
    """

    ranks: Column
    """By place: 0, 1 and so on, with DEAD or MEMORY where there is none."""
    shape: tuple[int, ...] | None = None
    """The grid that the first places fill, x fastest, if they do."""

    @cached_property
    def cores(self) -> "Places":
        """The places without rows and columns of only memories; off a grid, without any memory."""
        if not self.shape:
            return Places(self.ranks[self.ranks != MEMORY])
        grid, others = np.split(self.ranks, [math.prod(self.shape)])
        grid = _without_slices(grid.reshape(self.shape[::-1]), grid == MEMORY)
        return Places(
            np.append(grid, others[others != MEMORY]), grid.shape[::-1] if grid.size else None
        )

    def rank_at(self, key: str, place: int, noun: str = "ranks") -> int:
        require_rank(key, place, len(self.ranks), noun)
        if (rank := int(self.ranks[place])) < 0:
            what = "that node's router is dead" if rank == DEAD else "that node is a memory"
            raise InputError(f"{key} = {place}, but {what}; choose another, or list a placement")
        return rank

    def cells(self, shape: tuple[int, ...]) -> Column:
        """The rank in each cell of a grid, x fastest, or a negative number in a hole.

        It has holes if its rows are the network's, or if it needs more ranks than there are.
        """
        count = math.prod(shape)
        require_room("shape", list(shape), count, len(self.ranks))
        roomy = [each for each in (self.cores, self) if count <= len(each.ranks)]
        aligned = [each for each in roomy if each.shape and each.shape[0] == shape[0]]
        if not aligned and count <= self.ranks.max() + 1:
            return np.arange(count)
        if (ranks := (aligned or roomy)[0].ranks[:count]).max() < 0:
            raise InputError(f"shape = {list(shape)} covers no live core; list a placement")
        return ranks

    def rows(self, shape: tuple[int, int]) -> Column:
        """[y, x]: `cells`, without the rows and columns that are all holes."""
        cells = self.cells(shape)
        return _without_slices(cells.reshape(shape[::-1]), cells < 0)


def _without_slices(grid: Column, unwanted: Column) -> Column:
    wanted = np.nonzero(~unwanted.reshape(grid.shape))
    return grid[np.ix_(*map(np.unique, wanted))]


def grid_for(ranks: int, network_shape: tuple[int, ...] | None = None) -> tuple[int, int]:
    """The network's own rows, if the ranks fill whole ones. Otherwise the squarest grid."""
    if network_shape and ranks % network_shape[0] == 0:
        return network_shape[0], ranks // network_shape[0]
    height = max(side for side in range(1, math.isqrt(ranks) + 1) if ranks % side == 0)
    return ranks // height, height


def with_holes_filled(rows: Column) -> Column:
    """The nearest rank of its row stands in for each hole."""
    filled, columns = rows.copy(), np.arange(rows.shape[1])
    for row in filled:
        present = np.flatnonzero(row >= 0)
        row[:] = row[present[np.searchsorted((present[:-1] + present[1:]) / 2, columns)]]
    return filled
