"""The dissemination barrier. The tree barrier is the tree all-reduce of a signal."""

import numpy as np

from nocsim.workload.collectives.schedule import Call, Schedule


def dissemination(schedule: Schedule, call: Call) -> None:
    """In step k each rank tells the one 2**k on, once it has itself ended the step before."""
    ranks = np.arange(call.ranks)
    told = heard = None
    for distance in (1 << bit for bit in range(call.depth)):
        rows = schedule.copy(ranks, (ranks + distance) % call.ranks, call.buffer, heard)
        schedule.builder.wait(rows, after_sent=told)
        told, heard = rows, np.roll(rows, distance)
