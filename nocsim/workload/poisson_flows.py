"""Flows that start at random, with sizes from a distribution."""

from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Integer, Real, mistake
from nocsim.workload.collectives.limits import require_in_time, require_rows
from nocsim.workload.collectives.settings import Count
from nocsim.workload.finite import Job, Workload
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.graphs.columns import Column
from nocsim.workload.graphs.graph import MOST_BYTES

Point = tuple[Annotated[Real, Field(ge=0, le=MOST_BYTES)], Annotated[Real, Field(ge=0, le=100)]]


class PoissonFlows(Workload):
    """Flows that each rank starts as a Poisson process, each one message to any other rank."""

    has_slowdown: ClassVar[bool] = True

    kind: Literal["poisson_flows"] = "poisson_flows"
    load: Real = Field(ge=1e-12, le=64)
    """Flits per cycle from each rank, on average and before any headers."""
    sizes: tuple[Point, ...] = Field(min_length=1)
    """Rows of bytes, and the percentage of flows that are no larger, up to 100. Between rows it is
    linear."""
    flows: Count | None = None
    """How many there are in all."""
    duration_cycles: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """For how long flows start, instead of `flows`."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.flows is None and self.duration_cycles is None:
            raise mistake("flows", "is missing; add it, or duration_cycles")
        if self.flows and self.duration_cycles:
            raise mistake("flows", f"= {self.flows}, but duration_cycles is set; give one of them")
        for place, (before, row) in enumerate(pairwise(self.sizes), 1):
            if row[0] < before[0] or row[1] < before[1]:
                complaint = f"= {list(row)} is below the row before; both columns should rise"
                raise mistake(f"sizes[{place}]", complaint)
        if (last := self.sizes[-1][1]) != 100:
            raise mistake("sizes", f"ends at {last:g} percent; it should end at 100")
        return self

    def messages(self, job: Job) -> MessageGraph:
        if job.ranks == 1:
            raise InputError("kind = 'poisson_flows' needs two ranks, but there is one; add nodes")
        random = job.random()
        cycle = self._starts(self.load * job.ranks / self._mean_flits(job.flit_bytes), random)
        source = random.integers(job.ranks, size=len(cycle))
        destination = (source + random.integers(1, job.ranks, size=len(cycle))) % job.ranks
        sizes, percents = np.transpose(self.sizes)
        drawn = np.interp(random.uniform(0, 100, len(cycle)), percents, sizes)
        return MessageGraph(source, destination, bytes=np.ceil(drawn).clip(1), cycle=cycle)

    def _starts(self, per_cycle: float, random: np.random.Generator) -> Column:
        if self.duration_cycles:
            expected = per_cycle * self.duration_cycles
            require_rows(round(expected), "lower duration_cycles or load")
            if not (flows := random.poisson(expected)):
                raise InputError(
                    f"duration_cycles = {self.duration_cycles:,} is too short for a flow to start, "
                    f"as one does every {1 / per_cycle:,.0f} cycles; raise it"
                )
            return np.sort(random.integers(self.duration_cycles, size=flows))
        require_rows(flows := self.flows or 0, "use fewer flows")
        starts: Column = np.floor(random.exponential(1 / per_cycle, flows).cumsum())
        require_in_time("flows", flows, starts[-1])
        return starts

    def _mean_flits(self, flit_bytes: int) -> float:
        """A flow's mean length, rounded up to flits. The first row's share has just its size."""
        rows = [(size / flit_bytes, percent / 100) for size, percent in self.sizes]
        steps = pairwise([(rows[0][0], 0.0), *rows])
        return sum(_mean_ceiling(low, high) * (up - down) for (low, down), (high, up) in steps)


def _mean_ceiling(low: float, high: float) -> float:
    """The mean of a number that is uniform between the two, rounded up, and at least 1."""
    first, last = float(np.ceil(low)), float(np.floor(high))
    if first >= high:
        return max(first, 1.0)
    whole_steps = (last - first) * (first + 1 + last) / 2
    return ((first - low) * first + whole_steps + (high - last) * (last + 1)) / (high - low)
