"""Direct algorithms: every rank sends to every other at once. Rank i owns part i of the buffer."""

import numpy as np

from nocsim.workload.collectives.schedule import Call, Schedule
from nocsim.workload.graphs.columns import Column


def reduce_scatter(schedule: Schedule, call: Call) -> Column:
    """The sums by step and source."""
    sources, owners = _pairs(call)
    return schedule.add(sources, owners, call.buffer.part(owners, call.ranks))


def all_gather(schedule: Schedule, call: Call, ready: Column | None = None) -> None:
    owners, others = _pairs(call)
    schedule.copy(owners, others, call.buffer.part(owners, call.ranks), ready)


def all_reduce(schedule: Schedule, call: Call) -> None:
    """One row stands for all of a rank's sums, or each of its messages would wait for each."""
    sums = reduce_scatter(schedule, call)
    ranks, owners = _pairs(call)
    summed = schedule.builder.compute(ranks)
    schedule.wait(summed[owners], sums)
    all_gather(schedule, call, summed)


def _pairs(call: Call) -> tuple[Column, Column]:
    """The ranks, and by step those that they send to. No two pick the same one in a step."""
    ranks = np.arange(call.ranks)
    return ranks, (ranks + ranks[1:, None]) % call.ranks
