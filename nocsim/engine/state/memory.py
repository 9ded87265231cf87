"""The memory that a run needs, which follows from the arrays of its state.

A new array of zeros takes none until it is written, so a state can be built just to be measured.
"""

from collections import Counter
from typing import Any

import numpy as np

from nocsim.base.limits import require_memory
from nocsim.plan import Plan
from nocsim.plan.memory import BYTES_BESIDE_EACH_PORT, PROGRAM_BYTES
from nocsim_kernels.runtime.arrays import Array, Usage, aligned_zeros, leaves
from nocsim_kernels.state.network import State

BYTES_BESIDE_EACH_MESSAGE = 56
"""The bytes of a message's row of the graph, and of what making and summing its record needs."""
BYTES_TO_SORT_A_WAIT = 20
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


def run_bytes(plan: Plan, state: State, threads: int = 1) -> Counter[str]:
    """A run's peak memory, by what it is for. Counts are copied twice on the way to the result."""
    needs = Counter({"ports": len(plan.ports.peer) * BYTES_BESIDE_EACH_PORT})
    for name, array, usage in leaves(state):
        copies = threads if Usage.BY_CPU_THREAD in usage else 1
        copies += (threads + 1) * (Usage.SAVED | Usage.BY_CPU_THREAD in usage)
        needs[name.partition(".")[0]] += copies * getattr(array, "nbytes", 0)
    needs["routing"] += sum(each.routes.nbytes for each in plan.layouts[1:])
    for graph in (each.placed.graph for each in plan.classes if each.placed):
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
