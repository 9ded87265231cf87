"""Speed beside the peers: `python -m bench.speed [--booksim PATH] [--cnsim PATH] [WORKLOAD ...]`.

Runs are interleaved, and the table gives medians and the range of each ratio. All the runs go to an
HDF5 file, and a plot is drawn from that.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

from bench.timers import Timing, time_booksim, time_cnsim, time_nocsim
from bench.workloads import WORKLOADS, Workload
from nocsim_kernels.runtime.arrays import Array

Timer = Callable[[Workload], Timing | None]
UNITS = {"cycles_per_second": "1/s", "ns_per_flit_hop": "ns", "peak": "MB", "latency": "cycles"}


def measure(workload: Workload, timers: dict[str, Timer], repeats: int) -> Array:
    """[figure, simulator, repeat]. A peer is taken to move as many flits a cycle as nocsim."""
    absent = Timing(math.nan, math.nan, math.nan)
    runs = [[timer(workload) or absent for timer in timers.values()] for _ in range(repeats)]
    rate, peak, latency, flit_hops = np.array(runs).T
    return np.array([rate, 1e9 / (rate * flit_hops[0]), peak / 1e6, latency])


def show(name: str, simulators: list[str], figures: Array) -> None:
    medians = np.median(figures, axis=2).T
    ratios = np.quantile(figures[0, 0] / figures[0], (0.5, 0, 1), axis=1).T
    for simulator, (rate, cost, peak, latency), (ratio, least, most) in zip(
        simulators, medians, ratios, strict=True
    ):
        if not math.isnan(rate):
            numbers = f"{rate:12,.1f}{cost:14,.1f}{peak:10,.0f}{latency:10,.1f}{ratio:13.2f}"
            print(f"{name:18}{simulator:20}{numbers} ({least:.2f} to {most:.2f})", flush=True)


def save(path: Path, workloads: list[str], simulators: list[str], figures: Array) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update(workloads=workloads, simulators=simulators)
        for (name, unit), values in zip(UNITS.items(), figures.swapaxes(0, 1), strict=True):
            file[name] = values
            file[name].attrs.update(unit=unit, axes="workload, simulator, repeat")


def plot(path: Path) -> Path:
    with h5py.File(path) as file:
        workloads, simulators = file.attrs["workloads"], file.attrs["simulators"]
        cost = file["ns_per_flit_hop"][:]
    figure = Figure(figsize=(7, 1.5 + 0.4 * len(workloads)), layout="constrained")
    axes, rows = figure.subplots(), np.arange(len(workloads))
    for runs, name, marker in zip(cost.swapaxes(0, 1), simulators, "osD^v", strict=False):
        median = np.median(runs, axis=1)
        spread = [median - runs.min(axis=1), runs.max(axis=1) - median]
        axes.errorbar(median, rows, xerr=spread, fmt=marker, label=name)
    axes.set(xscale="log", xlabel="ns a flit-hop: the median, and the range of the runs")
    axes.set(yticks=rows, yticklabels=workloads, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(simulators), frameon=False)
    figure.savefig(path.with_suffix(".png"), dpi=150)
    return path.with_suffix(".png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--booksim", type=Path, help="the path of a BookSim 2 binary")
    parser.add_argument("--cnsim", type=Path, help="the path of a CNSim binary")
    parser.add_argument("--threads", type=int, default=2, help="to time beside one thread")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path, default=Path("out/speed.h5"))
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"there is no workload {min(unknown)}; choose from {', '.join(WORKLOADS)}")
    if options.repeats < 1 or options.threads < 1:
        parser.error("--repeats and --threads should be at least 1")

    timers: dict[str, Timer] = {"nocsim": partial(time_nocsim, threads=1)}
    timers["its scalar engine"] = partial(time_nocsim, threads=1, engine="scalar")
    if options.threads > 1:
        timers[f"nocsim, {options.threads} threads"] = partial(time_nocsim, threads=options.threads)
    for name, timer, binary in (
        ("BookSim", time_booksim, options.booksim),
        ("CNSim", time_cnsim, options.cnsim),
    ):
        if binary and not binary.is_file():
            parser.error(f"there is no {name} binary at {binary}")
        if binary:
            timers[name] = partial(timer, binary=binary)

    options.output.parent.mkdir(parents=True, exist_ok=True)
    heads = f"{'cycles/s':>12}{'ns/flit-hop':>14}{'peak MB':>10}{'latency':>10}{'time ÷ ours':>13}"
    print(f"{'workload':18}{'simulator':20}{heads}")
    names, figures = options.workloads or list(WORKLOADS), []
    for name in names:
        figures.append(measure(WORKLOADS[name], timers, options.repeats))
        show(name, list(timers), figures[-1])
    save(options.output, names, list(timers), np.array(figures))
    print(f"wrote {options.output} and {plot(options.output)}")


if __name__ == "__main__":
    main()
