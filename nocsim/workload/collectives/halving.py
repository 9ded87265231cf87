"""Recursive halving and doubling: exchanges between ranks whose places differ in one bit.

As in MPICH, a count that is no power of two is first cut down to one: the lowest even ranks hand
their data to the odd rank above, sit out, and are sent the result.
"""

import numpy as np

from nocsim.workload.collectives.schedule import Call, Ready, Schedule, Span
from nocsim.workload.graphs.builder import NOTHING
from nocsim.workload.graphs.columns import Column


class Hypercube:
    """A power of two of ranks. The one in place i owns the bytes between edges i and i + 1."""

    def __init__(self, schedule: Schedule, ranks: Column, edges: Column) -> None:
        self._schedule, self._ranks, self._edges = schedule, ranks, edges
        self._places = np.arange(len(ranks))
        self._distances = [1 << bit for bit in range(len(ranks).bit_length() - 1)]

    def halve(self, ready: Ready) -> Ready:
        for distance in reversed(self._distances):
            partner = self._places ^ distance
            theirs = self._owned_around(partner, distance)
            sums = self._schedule.add(self._ranks, self._ranks[partner], theirs, ready)
            ready = [*ready, sums[partner]]
        return ready

    def double(self, ready: Ready) -> Ready:
        for distance in self._distances:
            partner = self._places ^ distance
            ours = self._owned_around(self._places, distance)
            rows = self._schedule.copy(self._ranks, self._ranks[partner], ours, ready)
            ready = [*ready, rows[partner]]
        return ready

    def _owned_around(self, places: Column, count: int) -> Span:
        first = places & -count
        return Span(self._edges[first], self._edges[first + count])


class Fold:
    """A count of ranks cut to a power of two: the `idle`, their `proxies`, and those `left`."""

    def __init__(self, ranks: int) -> None:
        spare = ranks - (1 << ranks.bit_length() - 1)
        self.idle = 2 * np.arange(spare)
        self.proxies = self.idle + 1
        self.left = np.append(self.proxies, np.arange(2 * spare, ranks))
        self.first_parts = np.append(self.idle, np.arange(2 * spare, ranks + 1))

    def among_left(self, rows: Column) -> Column:
        return np.append(rows, np.full(len(self.left) - len(rows), NOTHING))

    def of_proxies(self, ready: Ready) -> Ready:
        return [rows[: len(self.proxies)] for rows in ready]


def reduce_scatter(schedule: Schedule, call: Call) -> None:
    fold = Fold(call.ranks)
    cube = Hypercube(schedule, fold.left, call.buffer.edge(fold.first_parts, call.ranks))
    handed = schedule.add(fold.idle, fold.proxies, call.buffer)
    ready = fold.of_proxies(cube.halve([fold.among_left(handed)]))
    schedule.copy(fold.proxies, fold.idle, call.buffer.part(fold.idle, call.ranks), ready)


def all_gather(schedule: Schedule, call: Call) -> None:
    fold = Fold(call.ranks)
    cube = Hypercube(schedule, fold.left, call.buffer.edge(fold.first_parts, call.ranks))
    handed = schedule.copy(fold.idle, fold.proxies, call.buffer.part(fold.idle, call.ranks))
    ready = fold.of_proxies(cube.double([fold.among_left(handed)]))
    schedule.copy(fold.proxies, fold.idle, call.buffer, ready)


def all_reduce(schedule: Schedule, call: Call) -> None:
    """Halve, then double. Any rank may own any part, so the nearest ranks exchange the most."""
    fold = Fold(call.ranks)
    order = bit_reversal(count := len(fold.left))
    cube = Hypercube(schedule, fold.left[order], call.buffer.edge(np.arange(count + 1), count))
    handed = schedule.add(fold.idle, fold.proxies, call.buffer)
    ready = cube.double(cube.halve([fold.among_left(handed)[order]]))
    schedule.copy(fold.proxies, fold.idle, call.buffer, fold.of_proxies([x[order] for x in ready]))


def bit_reversal(count: int) -> Column:
    return np.arange(count).reshape([2] * (count.bit_length() - 1)).T.reshape(-1)
