"""Simulated cycles a second: `python -m bench.speed [--booksim PATH]`.

Each simulator is timed over a window that follows a warm-up, so that neither set-up nor an empty
network counts. Runs are interleaved, and the table gives medians.
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nocsim as ns
from bench import booksim
from bench.agreement import CASES
from nocsim.engine.simulator import Simulator
from nocsim.plan import plan


@dataclass(frozen=True)
class Workload:
    side: int
    load: float
    warmup_cycles: int
    measure_cycles: int
    booksim_cycles: int
    """BookSim's window is shorter. It divides the warm-up."""


WORKLOADS = (
    Workload(8, 0.2, 10_000, 300_000, 10_000),
    Workload(32, 0.05, 400, 20_000, 400),
    Workload(128, 0.01, 500, 1000, 100),
)


def time_nocsim(workload: Workload, threads: int) -> float:
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=(workload.side, workload.side)),
        traffic=(ns.Uniform(load=workload.load),),
        run=ns.Run(warmup_cycles=workload.warmup_cycles, measure_cycles=workload.measure_cycles),
    )
    with Simulator(plan(scenario), threads) as simulator:
        simulator.compile()
        simulator.advance(workload.warmup_cycles)
        began = time.perf_counter()
        simulator.advance(workload.measure_cycles)
        return workload.measure_cycles / (time.perf_counter() - began)


def time_booksim(workload: Workload, binary: Path) -> float:
    """BookSim prints its figures after every period. It is stopped before it drains."""
    period = workload.booksim_cycles
    settings = booksim.fixed_window(period, workload.warmup_cycles)
    settings |= {"k": workload.side, "injection_rate": workload.load}
    arguments = booksim.command(binary, CASES / "mesh8_uniform.cfg", settings)
    ends = []
    with subprocess.Popen(arguments, cwd=CASES, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            if line.startswith("latency change"):
                ends.append(time.perf_counter())
            if len(ends) * period > workload.warmup_cycles:
                process.kill()
                return period / (ends[-1] - ends[-2])
    raise RuntimeError(f"{binary} ended early; is it BookSim 2?")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--booksim", type=Path, help="the path of a BookSim 2 binary")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    timers: dict[str, Callable[[Workload], float]] = {
        "nocsim": partial(time_nocsim, threads=1),
        "nocsim, 2 threads": partial(time_nocsim, threads=2),
    }
    if options.booksim:
        timers["BookSim"] = partial(time_booksim, binary=options.booksim)
    for workload in WORKLOADS:
        runs = [[timer(workload) for timer in timers.values()] for _ in range(options.repeats)]
        medians = [statistics.median(rates) for rates in zip(*runs, strict=True)]
        print(f"{workload.side}×{workload.side} mesh at load {workload.load}")
        for name, rate in zip(timers, medians, strict=True):
            print(f"  {name:20}{rate:12,.1f} cycles/s; nocsim is {medians[0] / rate:.2f}× as fast")


if __name__ == "__main__":
    main()
