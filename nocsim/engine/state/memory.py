"""The memory that a run needs, which follows from the arrays of its state.

A new array of zeros takes none until it is written, so a state can be built just to be measured.
"""

from collections import Counter
from itertools import filterfalse
from typing import Any

import numpy as np

from nocsim.base.limits import require_memory
from nocsim.files.spool import is_on_disk, zeros_on_disk
from nocsim.plan import Plan
from nocsim.plan.memory import BYTES_BESIDE_EACH_PORT, PROGRAM_BYTES
from nocsim.workload.graphs.graph import lies_on_disk
from nocsim_kernels.runtime.arrays import Array, Usage, aligned_zeros, leaves
from nocsim_kernels.state.network import State

BYTES_BESIDE_EACH_MESSAGE = 56
"""The bytes of a message's row of the graph, and of what making and summing its record needs."""
BYTES_TO_SORT_A_WAIT = 20
BYTES_FOR_PIECES = 200_000_000
"""For the pieces of a long trace that are in memory at a time."""
PARTS = {
    **{"header": "buffers", "vc": "VCs", "lane_slot": "links", "replay": "links"},
    **{"egress": "queues", "schedule": "schedulers", "transport": "flows", "flows": "statistics"},
    "monitor": "telemetry",
}
"""The fields of the state that an error calls by another name."""


def allocate(shape: Any, dtype: Any) -> Array:
    """Allocate zeros after checking that they fit, for an array that is filled at once."""
    needed = int(np.prod(shape, dtype=float)) * np.dtype(dtype).itemsize
    require_memory(PROGRAM_BYTES + needed, "this scenario", at_least=True)
    return aligned_zeros(shape, dtype)


def by_message(plan: Plan, rows: int, dtype: Any) -> Array:
    """Zeros for an array that grows with the messages."""
    return zeros_on_disk(rows, dtype) if plan.rows_on_disk and rows else allocate(rows, dtype)


def run_bytes(plan: Plan, state: State, threads: int = 1) -> Counter[str]:
    """A run's peak memory, by what it is for. Counts are copied twice on the way to the result."""
    needs = Counter({"ports": len(plan.ports.peer) * BYTES_BESIDE_EACH_PORT})
    for name, array, usage in leaves(state):
        copies = threads if Usage.BY_CPU_THREAD in usage else 1
        copies += (threads + 1) * (Usage.SAVED | Usage.BY_CPU_THREAD in usage)
        needs[name.partition(".")[0]] += (
            copies * getattr(array, "nbytes", 0) * (not is_on_disk(array))
        )
    needs["routing"] += sum(each.routes.nbytes for each in plan.layouts[1:])
    needs["messages"] += BYTES_FOR_PIECES * plan.rows_on_disk
    for graph in filterfalse(lies_on_disk, (x.placed.graph for x in plan.classes if x.placed)):
        further_waits = max(len(graph.after) + len(graph.after_sent) - len(graph), 0)
        needs["messages"] += (
            len(graph) * BYTES_BESIDE_EACH_MESSAGE + further_waits * BYTES_TO_SORT_A_WAIT
        )
    return needs


def require_room(plan: Plan, state: State, threads: int) -> None:
    needs = run_bytes(plan, state, threads)
    ((largest, _),) = needs.most_common(1)
    what = "this scenario" + f" on {threads} threads" * (threads > 1)
    what += f", mostly for its {PARTS.get(largest, largest)},"
    require_memory(PROGRAM_BYTES + needs.total(), what)
