"""Timing one simulator on one workload, in a process of its own.

The clock runs over a window that follows a warm-up, so that neither set-up nor an empty network
counts. Latency is the mean of the packets that arrive in that window.
"""

import math
import re
import subprocess
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nocsim as ns
from bench import booksim
from bench.agreement import CASES
from bench.workloads import Workload
from nocsim.engine.backends.cuda import Device, DeviceRun
from nocsim.engine.backends.engines import EngineName, choosing_simulator
from nocsim.plan import plan


class Timing(NamedTuple):
    cycles_per_second: float
    peak_bytes: float
    latency: float
    flit_hops_per_cycle: float = math.nan
    """Only nocsim counts them."""


def peak_bytes(process: int | str = "self") -> float:
    """Of a running process, on Linux. Its `ru_maxrss` would start from that of its parent."""
    status = Path(f"/proc/{process}/status")
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) * 1024 if found else math.nan


def time_nocsim(workload: Workload, threads: int | None, engine: EngineName = "auto") -> Timing:
    """Without `threads`, on the device."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_time_here, workload.scenario, threads, engine).result()


def _time_here(scenario: ns.Scenario, threads: int | None, engine: EngineName) -> Timing:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    warmup, cycles = scenario.run.warmup_cycles, scenario.run.measure_cycles
    whole = plan(scenario.replace(run=ns.Run(warmup_cycles=0, measure_cycles=warmup + cycles)))
    backend = (
        choosing_simulator(whole, threads, None, engine) if threads else Device([DeviceRun(whole)])
    )
    (run,) = backend.runs
    backend.review()
    backend.compile()

    def counts() -> list[int]:
        arrived = (run.tally(field).sum() for field in ("batch_packets", "batch_latency"))
        return [run.flits_sent().sum(), *arrived]

    for stop in (warmup // 2, warmup):  # threads share out their work in between
        backend.advance_each([stop], warmup)
    before, began = counts(), time.perf_counter()
    backend.advance_each([warmup + cycles], cycles)
    seconds = time.perf_counter() - began
    flit_hops, packets, latency = np.subtract(counts(), before)
    return Timing(cycles / seconds, peak_bytes(), latency / packets, flit_hops / cycles)


def time_booksim(workload: Workload, binary: Path) -> Timing | None:
    """BookSim prints its figures after every period. It is kept in its warm-up, and then killed."""
    if not (settings := dict(workload.booksim)):
        return None
    config, period = CASES / str(settings.pop("config")), int(str(settings["sample_period"]))
    settings |= {"warmup_periods": 10**6, "max_samples": 10**6, "latency_thres": -1.0}
    arguments, output, ends = booksim.command(binary, config, settings), "", []
    with subprocess.Popen(arguments, cwd=CASES, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            output += line
            if line.startswith("latency change"):
                ends.append(time.perf_counter())
            if len(ends) * period > workload.scenario.run.warmup_cycles:
                peak, latency = peak_bytes(process.pid), booksim.figure(output, booksim.LATENCY)
                process.kill()
                return Timing(period / (ends[-1] - ends[-2]), peak, latency)
    raise RuntimeError(f"{binary} ended early; is it BookSim 2?")


CNSIM_CONFIG = """
[Network]
topology = SingleChipMesh
scale = {side}
routing_algorithm = XY
vc_number = 4
buffer_size = 4
[Workload]
traffic = uniform
packet_length = 4
[Simulation]
injection_increment = {load}
simulation_time = {cycles}
timeout_threshold = 100000
threads = 1
[Files]
output_file = output.csv
log_file = log.txt
"""


def time_cnsim(workload: Workload, binary: Path) -> Timing | None:
    """CNSim warms up for half its window, and times itself. It is killed before its second load."""
    if not workload.cnsim:
        return None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mesh.ini").write_text(CNSIM_CONFIG.format(**workload.cnsim))
        arguments, output = [str(binary.resolve()), "mesh.ini"], ""
        with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                output += line
                if found := re.search(
                    r"elapsed: (\S+)s.*Average latency: (\S+)", output, re.DOTALL
                ):
                    rate = int(str(workload.cnsim["cycles"])) / float(found[1])
                    peak = peak_bytes(process.pid)
                    process.kill()
                    return Timing(rate, peak, float(found[2]))
    raise RuntimeError(f"{binary} ended early; is it CNSim?")
