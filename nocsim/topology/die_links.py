"""Where the links between the dies of a package attach."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nocsim.base.errors import InputError
from nocsim.topology.blueprint import Blueprint, cells
from nocsim.topology.mesh import neighbours
from nocsim.topology.network import Integers

FACE = 2
"""The dimension in which dies are stacked."""


def evenly(items: Integers, count: int) -> Integers:
    """The middle item of each of `count` equal parts. If there are too few, they repeat."""
    return np.asarray(items[(2 * np.arange(count) + 1) * len(items) // (2 * count)])


def spread(die: Blueprint, side: Integers, count: int) -> Integers:
    """Choose routers evenly along a side of a die, or in even rows over a face of it."""
    varying = [column for column in die.cell[side].T if np.ptp(column)]
    if len(varying) < 2 or count >= len(side):
        return evenly(side, count)
    rows = np.unique(varying[-1])
    square = round(math.sqrt(count * len(rows) ** 2 / len(side)))
    used = evenly(rows, min(max(square, -(-count * len(rows) // len(side))), len(rows), count))
    shares = np.array_split(np.arange(count), len(used))
    chosen = zip(used, shares, strict=True)
    return np.concatenate([evenly(side[varying[-1] == row], len(share)) for row, share in chosen])


@dataclass(frozen=True, eq=False)
class Slots:
    """The places of a package's grid, x fastest. Routers are numbered slot by slot."""

    grid: tuple[int, ...]
    dies: list[Blueprint]
    """One for all the slots, or one for each."""
    links_per_edge: int | None

    @cached_property
    def die(self) -> Integers:
        return np.arange(math.prod(self.grid)) % len(self.dies)

    @cached_property
    def routers(self) -> Integers:
        return np.asarray(np.array([die.routers for die in self.dies])[self.die])

    @cached_property
    def first(self) -> Integers:
        """Each slot's first router, and then the first beyond them all."""
        return np.concatenate([[0], np.cumsum(self.routers)])

    @cached_property
    def on_the_left(self) -> Integers:
        """Whether a slot lies to the left of an I/O die."""
        return np.asarray(2 * cells(self.grid)[:, 0] < self.grid[0])

    def between_neighbours(self, dimension: int) -> list[Integers]:
        pairs, edges = neighbours(self.grid, dimension), []
        for kinds in np.unique(self.die[pairs], axis=0):
            lower, upper = (self.dies[kind] for kind in kinds)
            sides = lower.side(dimension, upper=True), upper.side(dimension, upper=False)
            count = self._count(min(map(len, sides)), usual=min(map(len, sides)))
            ends = np.column_stack([spread(lower, sides[0], count), spread(upper, sides[1], count)])
            alike = pairs[(self.die[pairs] == kinds).all(axis=1)]
            edges.append((self.first[alike][:, None] + ends).reshape(-1, 2))
        return edges

    def to_io_die(self, io_die: Blueprint) -> list[Integers]:
        """The edges to an I/O die. The dies on each side share out the side that faces them."""
        edges = []
        for left in (True, False):
            slots = np.flatnonzero(self.on_the_left == left)
            for slot, share in _shares(slots, io_die.side(0, upper=not left)):
                edges.append(self._attach(slot, 0, left, io_die, share))
        return edges

    def to_interposer(self, interposer: Blueprint) -> list[Integers]:
        """The edges from each die down to the interposer's routers that lie under it."""
        slots, top = np.arange(len(self.die)), interposer.side(FACE, upper=True)
        shares = _shares(slots, top)
        grid, extent = (
            np.append(each, [1] * FACE)[:FACE] for each in (self.grid, interposer.extent)
        )
        if (extent >= grid).all():
            column = np.pad(interposer.cell[top], [(0, 0), (0, 1)])[:, :FACE] * grid // extent
            under = column[:, 0] + grid[0] * column[:, 1]
            if np.isin(slots, under).all():  # an interposer of unequal dies may have gaps
                shares = [(slot, top[under == slot]) for slot in slots.tolist()]
        return [self._attach(slot, FACE, False, interposer, share) for slot, share in shares]

    def _attach(
        self, slot: int, dimension: int, upper: bool, hub: Blueprint, share: Integers
    ) -> Integers:
        die = self.dies[self.die[slot]]
        side = die.side(dimension, upper)
        count = self._count(len(side), usual=min(len(side), len(share)))
        ends = (
            self.first[slot] + spread(die, side, count),
            self.first[-1] + spread(hub, share, count),
        )
        return np.column_stack(ends)

    def _count(self, most: int, usual: int) -> int:
        if self.links_per_edge and self.links_per_edge > most:
            raise InputError(
                f"topology.links_per_edge = {self.links_per_edge}, but a die has only {most} "
                "routers on that edge; lower it"
            )
        return self.links_per_edge or usual


def _shares(slots: Integers, routers: Integers) -> list[tuple[int, Integers]]:
    """Divide routers among slots in order. Where there are too few, slots share them."""
    if not len(slots):
        return []
    enough = evenly(routers, max(len(routers), len(slots)))
    return list(zip(slots.tolist(), np.array_split(enough, len(slots)), strict=True))
