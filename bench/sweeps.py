"""What a second core gives a sweep, and how often its intervals hold: `python -m bench.sweeps`."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nocsim as ns
from nocsim.experiments.sweeps.curve import level_of

CASE = Path(__file__).parent / "cases" / "mesh8_uniform.cfg"
WINDOWS = (10_000, 100_000, 500_000)
REPEATS = 3
MID_LOAD = 0.24
LONG_CYCLES = 5_000_000
SEEDS_TOGETHER = 4


def seconds(workers: int, cycles: int) -> float:
    """Of the whole command, with its imports, the workers' start and the file."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--cycles", str(cycles), "--workers", str(workers), "-o", f"{folder}/sweep.h5"]
        began = time.perf_counter()
        command = [sys.executable, "-m", "nocsim", "sweep", str(CASE), *flags]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - began


def speed_up(windows: list[int], repeats: int) -> None:
    seconds(2, 100)  # so that compiling is not timed
    print(f"{'window':>10}{'1 worker s':>12}{'2 workers s':>13}{'speed-up':>10}")
    for cycles in windows:
        times = [(seconds(1, cycles), seconds(2, cycles)) for _ in range(repeats)]
        one, two = map(min, zip(*times, strict=True))
        print(f"{cycles:10,}{one:12.1f}{two:13.1f}{one / two:10.2f}", flush=True)


def coverage(load: float, seeds: int) -> None:
    scenario = ns.read_scenario(CASE)
    long = scenario.with_load(load).with_settings({"seed": 0, "run.measure_cycles": LONG_CYCLES})
    truth = ns.run(long).latency
    assert truth
    print(f"load {load}: {truth.mean:.3f} ± {truth.ci95:.3f} cycles over {LONG_CYCLES:,} cycles")
    results = [x.result for x in ns.sweep(scenario, [load], seeds=seeds).points if x.result]
    for size, name in ((1, "a run's own"), (SEEDS_TOGETHER, f"over {SEEDS_TOGETHER} seeds")):
        starts = range(0, len(results) - size + 1, size)
        levels = [level_of(load, results[start : start + size]) for start in starts]
        held = sum(abs((x.latency or 0) - truth.mean) <= (x.ci95 or 0) for x in levels)
        print(f"{name}: {held} of {len(levels)} intervals cover it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed-up", "coverage"])
    parser.add_argument("--cycles", type=int, nargs="+", default=WINDOWS, help="windows to time")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="the best time counts")
    parser.add_argument("--load", type=float, default=MID_LOAD, help="for the coverage")
    parser.add_argument("--seeds", type=int, default=100, help="for the coverage")
    asked = parser.parse_args()
    if asked.only != "coverage":
        speed_up(asked.cycles, asked.repeats)
    if asked.only != "speed-up":
        coverage(asked.load, asked.seeds)


if __name__ == "__main__":
    main()
