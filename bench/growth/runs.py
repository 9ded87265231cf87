"""Open messages, and the points of a sweep."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nocsim as ns
from bench.growth.timing import print_row

TRANSPORTS: dict[str, dict[str, object]] = {
    "window": {"pacing": ns.Window(flits=8)},
    "grants": {"pacing": ns.Grants(window_flits=4, overcommit=2)},
    "DCQCN": {"pacing": ns.Dcqcn()},
    "Mellanox's DCQCN": {"pacing": ns.MellanoxDcqcn()},
    "HPCC": {"pacing": ns.Hpcc()},
    "go-back-N": {"recovery": ns.GoBackN()},
    "selective recovery": {"recovery": ns.Selective()},
}
TINY = ("--set", "topology.shape=[2,2]", "--warmup", "50", "--cycles", "200", "--loads", "0.1")
LARGE = (
    *("--set", "topology.shape=[32,32]", "--set", "telemetry.matrix=true", "--set"),
    *("telemetry.matrix_rows=512", "--warmup", "50", "--cycles", "100", "--loads", "0.01"),
)
"""Each result has 8 MB of counts."""
COMMAND = """
import atexit, sys
from bench.timers import peak_bytes
from nocsim.ui.cli import main
atexit.register(lambda: print(peak_bytes(), file=sys.stderr))
main()
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With that of its workers."""
    megabytes: float
    """The peak of its own process."""


def seconds_with_open_messages(count: int, transport: dict[str, object]) -> float:
    """CPU time of a run in which one node has all the messages open at once, to one other."""
    graph = ns.MessageGraph(np.zeros(count, int), 1, flits=16)
    scenario = ns.Scenario(
        topology=ns.FatTree(arity=4, levels=1),
        router=ns.Router(queueing="shared", vcs=2, buffer_flits=64),
        endpoint=ns.Endpoint(engines=count),
        traffic=(ns.Messages.model_validate({"graph": graph, **transport}),),
    )
    start = time.process_time()
    ns.run(scenario, threads=1, progress=False)
    return time.process_time() - start


def open_messages(count: int = 10_000) -> None:
    for name, transport in TRANSPORTS.items():
        _, small, large = (seconds_with_open_messages(n, transport) for n in (1, count, 10 * count))
        print_row(f"Open messages, {name}", count, small, large)


def cost_of(*arguments: str) -> Cost:
    """Of a command of nocsim."""
    start, cpu = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-c", COMMAND, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    peak = float(done.stderr.split()[-1])
    return Cost(time.perf_counter() - start, sum(os.times()[2:4]) - cpu, peak / 1e6)


def sweep_and_report(*flags: str) -> tuple[Cost, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "sweep.h5"))
        return cost_of("sweep", "mesh", *flags, "-o", path), cost_of("report", path)


def tiny_points(count: int = 100) -> None:
    def as_seeds(points: int) -> tuple[str, ...]:
        return "--seeds", str(points)

    def as_curves(points: int) -> tuple[str, ...]:
        return "--vary", "seed=" + ",".join(map(str, range(points)))

    for kind, flags in (("seeds", as_seeds), ("curves", as_curves)):
        _, small, large = (sweep_and_report(*TINY, *flags(n)) for n in (1, count, 10 * count))
        print_row(f"Sweep of tiny points, as {kind}", count, small[0].seconds, large[0].seconds)
        print_row("Its CPU time", count, small[0].cpu_seconds, large[0].cpu_seconds)
        print_row("Its report", count, small[1].cpu_seconds, large[1].cpu_seconds)


def large_points(count: int = 10) -> None:
    small, large = (sweep_and_report(*LARGE, "--seeds", str(n)) for n in (count, 10 * count))
    print_row("Sweep of 8 MB points", count, small[0].megabytes, large[0].megabytes, "MB")
    print_row("Its report", count, small[1].megabytes, large[1].megabytes, "MB")


def measure() -> None:
    open_messages()
    tiny_points()
    large_points()
