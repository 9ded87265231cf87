"""Long traces, idle gaps and single steps: `python -m bench.messages`."""

import statistics
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numba
import numpy as np

import nocsim as ns
from bench.timers import peak_bytes

LENGTHS = (1_000_000, 3_000_000, 10_000_000)
ROWS_AT_ONCE = 100_000
CALLS = 100_000


def write_trace(path: Path, messages: int) -> None:
    """Two messages a cycle among 64 nodes. Every second one answers the one before."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("cycle,source,destination,flits,id,after\n")
        for first in range(0, messages, ROWS_AT_ONCE):
            ends = random.integers(64, size=(ROWS_AT_ONCE // 2, 2)).tolist()
            file.writelines(
                f"{row // 2},{a},{b},1,{row},\n{row // 2},{b},{a},4,{row + 1},{row}\n"
                for row, (a, b) in zip(range(first, messages, 2), ends, strict=False)
            )


def replay(path: Path) -> tuple[float, float, float]:
    """Seconds from the file to a saved result, those of them in the kernels, and the peak."""
    began = time.perf_counter()
    scenario = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=(ns.Trace(file=str(path)),))
    result = ns.run(scenario, progress=False)
    assert result.to_dict()["status"] == "completed"
    result.save(path.with_suffix(".h5"))
    return time.perf_counter() - began, result.simulation_seconds, peak_bytes()


def gap_seconds(side: int, threads: int) -> float:
    graph = ns.MessageGraph([0, 1], [1, 0], flits=4, cycle=[0, 10**9])
    scenario = ns.Scenario(
        topology=ns.Mesh(shape=(side, side)), traffic=(ns.Messages(graph=graph),)
    )
    began = time.perf_counter()
    ns.run(scenario, threads=threads)
    return time.perf_counter() - began


def step_nanoseconds() -> tuple[float, float]:
    """Of a step on an idle 4×4 mesh, and of an empty call, taken in turns."""
    simulation = ns.Simulation(ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=(ns.Host(),)))
    names = {"step": simulation.step, "empty": numba.njit(lambda array: None), "array": np.zeros(4)}
    turns = [
        [timeit.timeit(call, number=CALLS, globals=names) for call in ("step()", "empty(array)")]
        for _ in range(9)
    ]
    step, empty = (statistics.median(each) / CALLS * 1e9 for each in zip(*turns, strict=True))
    return step, empty


def main() -> None:
    gap_seconds(2, 1)  # compiles the kernels
    for side, threads in ((4, 1), (32, 2)):
        seconds = gap_seconds(side, threads)
        print(f"a gap of 10⁹ cycles on {side}×{side} routers, threads = {threads}: {seconds:.2f} s")
    step, empty = step_nanoseconds()
    print(f"an idle step: {step:.0f} ns, {step / empty:.1f}× the {empty:.0f} ns of an empty call")
    with tempfile.TemporaryDirectory() as folder:
        for messages in LENGTHS:
            write_trace(path := Path(folder, "trace.csv"), messages)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                whole, stepping, peak = process.submit(replay, path).result()
            print(
                f"{messages:,} messages: {whole:.1f} s, {stepping:.1f} in steps, {peak / 1e9:.2f} GB"
            )


if __name__ == "__main__":
    main()
