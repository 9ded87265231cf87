"""The checks that need a GPU: `python -m bench.device`.

Every workload, and a batch of small runs, must have the CPU's digest. A million routers under
neighbor traffic should reach TARGET flit-hops a second on an H100. Exits with 1 if either fails.
"""

import sys
import warnings

import nocsim as ns
from bench.timers import time_nocsim
from bench.workloads import WORKLOADS
from nocsim.engine.backends.cuda import cuda_driver

TARGET = 500e6
MOST_CYCLES = 5000
BATCH_SEEDS = 256


def agree(name: str, scenarios: list[ns.Scenario]) -> bool:
    cpu, cuda = ns.run_many(scenarios), ns.run_many(scenarios, backend="cuda")
    equal = [each.digest for each in cpu] == [each.digest for each in cuda]
    seconds = [sum(each.simulation_seconds for each in results) for results in (cpu, cuda)]
    verdict = "equal digests" if equal else "DIGESTS DIFFER"
    print(f"{name:24}{verdict}; CPU {seconds[0]:.2f} s, device {seconds[1]:.2f} s", flush=True)
    return equal


def shortened(name: str) -> ns.Scenario:
    scenario = WORKLOADS[name].scenario
    warmup, cycles = scenario.run.warmup_cycles, scenario.run.measure_cycles
    run = {"warmup_cycles": min(warmup, MOST_CYCLES), "measure_cycles": min(cycles, MOST_CYCLES)}
    return scenario.replace(run=scenario.run.replace(**run))


def main() -> int:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    try:
        cuda_driver()
    except ns.InputError as error:
        print(error, file=sys.stderr)
        return 2
    cases = {name: [shortened(name)] for name in WORKLOADS if name != "own_rank32"}
    batch = [shortened("mesh8").replace(seed=seed) for seed in range(BATCH_SEEDS)]
    equal = [agree(*case) for case in (cases | {f"mesh8, {BATCH_SEEDS} seeds": batch}).items()]

    timing = time_nocsim(WORKLOADS["million_neighbor"], threads=None)
    rate = timing.cycles_per_second * timing.flit_hops_per_cycle
    print(f"million_neighbor: {rate / 1e6:,.0f} million flit-hops a second, of {TARGET / 1e6:,.0f}")
    return 0 if all(equal) and rate >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
