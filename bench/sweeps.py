"""What a second core gives a sweep, and how often its intervals hold: `python -m bench.sweeps`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nocsim as ns
from nocsim.experiments.sweeps.curve import level_of

HERE = Path(__file__).resolve().parents[1]
CASE = HERE / "bench" / "cases" / "mesh8_uniform.cfg"
CURVE = "--loads " + ",".join(f"{0.02 * step:.2f}" for step in range(1, 21))
SWEEPS = {
    "curve": CURVE,
    "long-curve": f"{CURVE} --cycles 100000",
    "search": "--cycles 100000",
    "tiny-points": "--loads 0.02,0.05,0.1,0.15 --seeds 250 --warmup 100 --cycles 200",
}
USUAL = ("curve", "long-curve")
REPEATS = 5
MID_LOAD = 0.24
LONG_CYCLES = 5_000_000
SEEDS_TOGETHER = 4


def timed(flags: str, workers: int, checkout: Path, copies: int = 1) -> tuple[float, str]:
    """The seconds of the whole command, with its imports and its file, and the sweep's digest."""
    environment = os.environ | {"PYTHONPATH": f"{checkout}{os.pathsep}{checkout / 'kernels'}"}
    command = [sys.executable, "-m", "nocsim", "sweep", str(CASE), *flags.split(), "--json"]

    def sweep(copy: int) -> bytes:
        own = [*command, "--workers", str(workers), "-o", f"{copy}.h5"]
        return subprocess.check_output(own, cwd=folder, env=environment)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(copies) as threads:
        began = time.perf_counter()
        printed, *_ = threads.map(sweep, range(copies))
        return time.perf_counter() - began, json.loads(printed)["digest"]


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):7.2f} ({min(values):.2f} to {max(values):.2f})"


def speed_up(name: str, repeats: int, other: Path | None) -> None:
    """Time the ways of running one sweep by turns, and compare them within each turn."""
    ways = {"1 worker": (1, HERE, 1), "2 workers": (2, HERE, 1), "2 sweeps at once": (1, HERE, 2)}
    ratios = {
        "2 workers against 1": (1, "1 worker", "2 workers"),
        "the machine's limit": (2, "1 worker", "2 sweeps at once"),
    }
    if other:
        ways |= {"other, 1 worker": (1, other, 1), "other, 2 workers": (2, other, 1)}
        ratios["other, 2 workers against 1"] = (1, "other, 1 worker", "other, 2 workers")
        for way in ("1 worker", "2 workers"):
            ratios[f"{way} against the other"] = (1, f"other, {way}", way)
    for checkout in {HERE, other or HERE}:
        timed(CURVE, 2, checkout)  # so that compiling is not timed
    turns = [{way: timed(SWEEPS[name], *how) for way, how in ways.items()} for _ in range(repeats)]
    digests = {digest for turn in turns for _, digest in turn.values()}
    print(f"{name}: medians and ranges of {repeats} turns; digest {' OR '.join(sorted(digests))}")
    for way in ways:
        print(f"  {way + ', s':32}{spread([turn[way][0] for turn in turns])}")
    for label, (work, slower, quicker) in ratios.items():
        gains = [work * turn[slower][0] / turn[quicker][0] for turn in turns]
        print(f"  {label:32}{spread(gains)}", flush=True)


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
    parser.add_argument("--sweeps", nargs="+", choices=SWEEPS, default=USUAL, help="those to time")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="turns of each")
    parser.add_argument("--against", type=Path, help="another checkout, to time in the same turns")
    parser.add_argument("--load", type=float, default=MID_LOAD, help="for the coverage")
    parser.add_argument("--seeds", type=int, default=100, help="for the coverage")
    asked = parser.parse_args()
    if asked.against and not (asked.against / "nocsim" / "__main__.py").is_file():
        parser.error(f"{asked.against} is not a checkout of nocsim")
    if asked.only != "coverage":
        for name in asked.sweeps:
            speed_up(name, asked.repeats, asked.against and asked.against.resolve())
    if asked.only != "speed-up":
        coverage(asked.load, asked.seeds)


if __name__ == "__main__":
    main()
