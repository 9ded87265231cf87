"""What features and threads cost or save: `python -m bench.features`.

The simulators take turns of a fraction of a second in one process, so that the machine's changes
of speed fall on all alike. Each figure is the median of its time over the plain mesh's.
"""

import math
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import nocsim as ns
from bench.workloads import WORKLOADS, fair_queueing
from nocsim.engine.backends.cpu import Simulator
from nocsim.plan import plan

TURNS = 31
TURN_CYCLES = {"mesh8": 16_000, "mesh32": 1280, "mesh128": 64}
CASES: dict[str, dict[str, Any]] = {
    "plain": {},
    "2 threads": {},
    "stfq": {"scheduler": ns.Pifo(rank="stfq")},
    "stfq as a user's function": {"scheduler": ns.Pifo(rank=fair_queueing)},
    "oldest first": {"router": ns.Router(priority="age")},
    "the same, as a function": {"router": {"arbiter": lambda request, now, state: request.created}},
}


def xy(width: int) -> Callable[..., None]:
    """Dimension order, as a user would write it for one mesh."""

    def route(packet: Any, router: Any, offer: Any) -> None:
        here, there = router.id, packet.destination_router
        if here % width != there % width:
            offer.hop(here + (1 if there % width > here % width else -1))
        else:
            offer.hop(here + (width if there > here else -width))

    return route


def seconds(simulator: Simulator, cycles: int) -> float:
    began = time.perf_counter()
    simulator.advance(cycles)
    return time.perf_counter() - began


def main() -> None:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    for workload, cycles in TURN_CYCLES.items():
        mesh = WORKLOADS[workload].scenario.replace(run=ns.Run(measure_cycles=10**9))
        cases = CASES | {
            "XY as a user's function": {"routing": xy(math.isqrt(mesh.topology.size().routers))}
        }
        simulators = [
            Simulator(plan(mesh.replace(**changes)), threads=2 if name == "2 threads" else 1)
            for name, changes in cases.items()
        ]
        for simulator in simulators:
            simulator.compile()
            simulator.advance(WORKLOADS[workload].scenario.run.warmup_cycles)
        turns = np.array([[seconds(each, cycles) for each in simulators] for _ in range(TURNS + 1)])
        for name, ratio in zip(cases, np.median(turns[1:] / turns[1:, :1], axis=0), strict=True):
            print(f"{workload:8}{name:28}{ratio:6.2f}")


if __name__ == "__main__":
    main()
