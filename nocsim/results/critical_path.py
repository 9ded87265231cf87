"""The chain of messages and delays that ended a finite run, as far as their times show it."""

import numpy as np

from nocsim.results.tables import MessageTable
from nocsim.workload.graphs.graph import DELAY
from nocsim_kernels.state.messages import FAR_CYCLES

LONGEST_WAIT = 4 * FAR_CYCLES
"""Between two rows of a chain: a few far waits, joined by delays that take no time."""


def computing_cycles(messages: MessageTable, nodes: int) -> int:
    """The length of the compute delays on that chain.

    A row is taken to have waited for one that ended at its node in the cycle in which it became
    ready, or else for the last that ended a far wait before.
    """
    is_delay, ready, done = messages.destination == DELAY, messages.ready, messages.done
    rows = np.flatnonzero(done > ready)
    if not is_delay[rows].any():
        return 0
    ends = done[rows] * nodes + np.where(is_delay, messages.source, messages.destination)[rows]
    order = ends.argsort(kind="stable")
    rows, ends = rows[order], ends[order]
    place, cycles = len(rows) - 1, 0
    while True:
        row = rows[place]
        began = int(ready[row])
        cycles += (int(done[row]) - began) * bool(is_delay[row])
        near = began * nodes + int(messages.source[row])
        if ends[place := int(ends.searchsorted(near))] != near:
            place = int(ends.searchsorted((began - FAR_CYCLES + 1) * nodes)) - 1
            if place < 0 or done[rows[place]] < began - LONGEST_WAIT:
                return cycles
