"""The vector engine against the scalar one: `python -m bench.engines [NETWORK ...]`.

Stepping is timed by turns of a fraction of a second in one process, so that the machine's changes
of speed fall on all alike. Whole runs, from scenario to result, are timed by turns too, with the
engine left to nocsim. A figure is the median of its turns' own ratios, with their quartiles.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import nocsim as ns
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.backends.engines import EngineName, choosing_simulator
from nocsim.plan import plan
from nocsim_kernels.runtime.arrays import Array

_DIE_TO_DIE = ns.Link(latency_cycles=6, flits_per_cycle=0.8, buffer_flits=12)
NETWORKS: dict[str, tuple[dict[str, Any], float]] = {
    "mesh4": ({"topology": ns.Mesh(shape=(4, 4))}, 0.68),
    "mesh8": ({"topology": ns.Mesh(shape=(8, 8))}, 0.4),
    "mesh32": ({"topology": ns.Mesh(shape=(32, 32))}, 0.115),
    "mesh128": ({"topology": ns.Mesh(shape=(128, 128))}, 0.03),
    "package": (
        {"topology": ns.Package(die=ns.Mesh(shape=(4, 4)), grid=(2, 2), link=_DIE_TO_DIE)},
        0.34,
    ),
    "wafer": (
        {"topology": ns.Mesh(shape=(32, 32)), "faults": ns.Faults(router_fraction=0.01)},
        0.1,
    ),
}
"""Each one's settings, and about its saturation load under uniform traffic."""
SHARED = ("mesh32", "mesh128", "wafer")
"""Those that are large enough for two threads."""
STEPPED_SHARES, RUN_SHARES = (0.5, 0.9, 1.2), (0.01, 0.04, 0.07, 0.1, 0.2, 0.5)
TURNS, RUN_TURNS, TURN_ROUTER_CYCLES, RUN_ROUTER_CYCLES = 25, 9, 400_000, 3_000_000


def by_turns(tasks: Sequence[Callable[[], object]], turns: int) -> Array:
    """[turn, task]: seconds."""
    seconds = np.zeros((turns + 1, len(tasks)))
    for turn, task in np.ndindex(seconds.shape):
        began = time.perf_counter()
        tasks[task]()
        seconds[turn, task] = time.perf_counter() - began
    return seconds[1:]


def spread(ratios: Array) -> str:
    low, median, high = np.quantile(ratios, (0.25, 0.5, 0.75))
    return f"{median:.2f} ({low:.2f} to {high:.2f})"


def warmed_up(scenario: ns.Scenario, engine: EngineName, threads: int) -> Simulator:
    simulator = choosing_simulator(plan(scenario), threads, None, engine)
    simulator.review()
    simulator.compile()
    for _ in range(2):  # threads share out their work in between
        simulator.advance(simulator.plan.fill_cycles)
    return simulator


def time_stepping(scenario: ns.Scenario) -> str:
    scenario, cycles = _endless(scenario)
    scalar, vector = (warmed_up(scenario, engine, 1) for engine in ("scalar", "vector"))
    before = scalar.flits_sent().sum()
    seconds = by_turns([partial(each.advance, cycles) for each in (scalar, vector)], TURNS)
    assert (vector.flits_sent() == scalar.flits_sent()).all()
    costs = np.median(seconds, axis=0) * 1e9 * (TURNS + 1) / (scalar.flits_sent().sum() - before)
    return f"{costs[0]:8.1f}{costs[1]:8.1f}  {spread(seconds[:, 0] / seconds[:, 1])}"


def time_threads(scenario: ns.Scenario) -> str:
    """The machine's own limit is what two runs of one thread each gain by running at once."""
    scenario, cycles = _endless(scenario)
    one, other, both = (warmed_up(scenario, "vector", threads) for threads in (1, 1, 2))
    with ThreadPoolExecutor(2) as pool:

        def at_once() -> None:
            list(pool.map(Simulator.advance, (one, other), [4 * cycles] * 2))

        alone, shared = (partial(each.advance, 4 * cycles) for each in (one, both))
        seconds = by_turns([alone, shared, at_once], TURNS).T
    return f"  {spread(seconds[0] / seconds[1])}  {spread(2 * seconds[0] / seconds[2])}"


def _endless(scenario: ns.Scenario) -> tuple[ns.Scenario, int]:
    cycles = max(TURN_ROUTER_CYCLES // scenario.topology.size().routers, 64)
    return scenario.replace(run=ns.Run(measure_cycles=10**9)), cycles


def time_runs(scenario: ns.Scenario) -> str:
    cycles = max(RUN_ROUTER_CYCLES // scenario.topology.size().routers, 600)
    run = partial(
        ns.run,
        scenario.replace(run=ns.Run(warmup_cycles=0, measure_cycles=cycles, drain=False)),
        threads=1,
        progress=False,
    )
    seconds = by_turns([partial(run, engine="scalar"), run], RUN_TURNS)
    return f"  {run().engine:8}{spread(seconds[:, 0] / seconds[:, 1])}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(NETWORKS))
    parser.add_argument("--only", choices=("stepping", "threads", "runs"))
    options = parser.parse_args()
    if unknown := set(options.networks) - set(NETWORKS):
        parser.error(f"there is no network {min(unknown)}; choose from {', '.join(NETWORKS)}")
    warnings.simplefilter("ignore", ns.NocsimWarning)
    tables = {
        "stepping": (time_stepping, STEPPED_SHARES, "ns a flit-hop: scalar and vector; the gain"),
        "threads": (time_threads, (0.5,), "the gain of two threads, and the machine's limit"),
        "runs": (time_runs, RUN_SHARES, "the engine chosen, and its gain on scalar"),
    }
    for table in [options.only] if options.only else tables:
        measure, shares, heading = tables[table]
        print(f"{table:10}{'load':>8}  {heading}")
        for name in options.networks or NETWORKS:
            if table == "threads" and name not in SHARED:
                continue
            settings, saturation = NETWORKS[name]
            for load in saturation * np.array(shares):
                scenario = ns.Scenario(**settings, traffic=(ns.Uniform(load=float(load)),))
                print(f"{name:10}{load:8.4f}{measure(scenario)}", flush=True)


if __name__ == "__main__":
    main()
