"""A stencil code: ranks on a grid compute, and exchange their faces with their neighbours."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Integer
from nocsim.workload.collectives import collective
from nocsim.workload.collectives.grid import grid_for
from nocsim.workload.collectives.limits import require_rows
from nocsim.workload.collectives.settings import Barrier, Bytes, Count
from nocsim.workload.finite import Job, Workload
from nocsim.workload.graphs import MessageBuilder, MessageGraph
from nocsim.workload.graphs.columns import Column

Shift = tuple[int, int]
"""A dimension, and how many ranks along it."""
_CURE = "use fewer iterations, a smaller shape or a shorter reach"


class HaloExchange(Workload):
    """A stencil code: each rank computes, sends its faces, and waits for its neighbours'."""

    kind: Literal["halo_exchange"] = "halo_exchange"
    bytes: Bytes
    """Of the face that each neighbour is sent."""
    shape: Annotated[tuple[Count, ...], Field(min_length=1, max_length=16)] | None = None
    """The grid of ranks, x fastest. Default: the network's, or else the squarest."""
    iterations: Integer = Field(default=1, ge=1, le=100_000)
    """How often it computes and exchanges."""
    compute_cycles: Integer = Field(default=0, ge=0, le=MAX_CYCLES)
    """At the start of each iteration."""
    periodic: bool = False
    """The grid wraps round."""
    reach: Integer = Field(default=1, ge=1, le=1024)
    """How many ranks in each direction along each axis are neighbours."""
    by_dimension: bool = False
    """A rank ends its exchange along x before it starts along y. Default: all faces at once."""
    barrier: Barrier | None = None
    """The algorithm of a barrier after each iteration. Default: none."""

    def messages(self, job: Job) -> MessageGraph:
        places = job.places
        shape = self.shape or places.cores.shape or grid_for(len(places.cores.ranks))
        cells = places.cells(shape)
        ranks = int(cells.max()) + 1
        everyone, builder, ended = np.arange(ranks), MessageBuilder(), None
        phases = self._phases(shape, cells)
        if self.barrier:
            phases.append(collective("barrier", ranks, 0, self.barrier))
        require_rows(
            self.iterations * (ranks + sum(len(each) + 2 * ranks for each in phases)), _CURE
        )
        for _ in range(self.iterations):
            ended = builder.compute(everyone, self.compute_cycles, after=ended)
            for phase in phases:
                ended = builder.include(phase, everyone, after=ended)
        return builder.build()

    def _phases(self, shape: tuple[int, ...], cells: Column) -> list[MessageGraph]:
        axes = [shifts for axis in range(len(shape)) if (shifts := self._shifts(axis, shape[axis]))]
        every = [shift for shifts in axes for shift in shifts]
        require_rows(len(cells) * len(every), _CURE)
        groups = axes if self.by_dimension or not axes else [every]
        return [self._exchange(shape, cells, shifts) for shifts in groups]

    def _shifts(self, axis: int, extent: int) -> list[Shift]:
        """A face that would wrap round to its own rank needs no message."""
        farthest = self.reach if self.periodic else min(self.reach, extent - 1)
        distances = [distance for distance in range(1, farthest + 1) if distance % extent]
        return [(axis, sign * distance) for distance in distances for sign in (1, -1)]

    def _exchange(self, shape: tuple[int, ...], cells: Column, shifts: list[Shift]) -> MessageGraph:
        pairs = cells[np.hstack([self._neighbours(shape, *shift) for shift in shifts])]
        source, destination = pairs[:, (pairs >= 0).all(axis=0)]
        return MessageGraph(source, destination, bytes=self.bytes)

    def _neighbours(self, shape: tuple[int, ...], axis: int, offset: int) -> Column:
        ranks, stride = np.arange(math.prod(shape)), math.prod(shape[:axis])
        place = ranks // stride % shape[axis]
        moved = (place + offset) % shape[axis] - place
        return np.stack([ranks, ranks + moved * stride])[:, (moved == offset) | self.periodic]
