"""Collectives, long traces, idle gaps and single steps: `python -m bench.messages`."""

import gzip
import math
import statistics
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numba
import numpy as np

import nocsim as ns
from bench.timers import peak_bytes

TRACES = ((10**6, False), (10**7, False), (10**7, True), (10**8, False))
"""The messages of each, and whether its ids are shuffled. The last needs 15 GB of disk."""
ROWS_AT_ONCE = 100_000
CALLS = 100_000
RANKS = 64
FORMS = {
    ("all_reduce", "ring"): (2 * (RANKS - 1), 2 * (RANKS - 1) / RANKS),
    ("all_reduce", "halving_doubling"): (2 * math.log2(RANKS), 2 * (RANKS - 1) / RANKS),
    ("all_to_all", "pairwise"): (RANKS - 1, (RANKS - 1) / RANKS),
}


def write_trace(path: Path, messages: int, shuffled: bool) -> None:
    """Two messages a cycle among 64 nodes. Every second one answers the one before."""
    random = np.random.default_rng(0)
    ids = random.permutation(messages) if shuffled else np.arange(messages)
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write("cycle,source,destination,flits,id,after\n")
        for first in range(0, messages, ROWS_AT_ONCE):
            ends = random.integers(64, size=(ROWS_AT_ONCE // 2, 2)).tolist()
            pairs = ids[first : first + ROWS_AT_ONCE].reshape(-1, 2).tolist()
            file.writelines(
                f"{cycle},{a},{b},1,{request},\n{cycle},{b},{a},4,{reply},{request}\n"
                for cycle, (a, b), (request, reply) in zip(count(first // 2), ends, pairs)
            )


def replay(path: Path) -> tuple[float, float]:
    """CPU seconds from the file to a saved result, and the peak memory."""
    began = time.process_time()
    scenario = ns.Scenario(topology=ns.Mesh(shape=(8, 8)), traffic=(ns.Trace(file=str(path)),))
    result = ns.run(scenario, progress=False)
    assert result.to_dict()["status"] == "completed"
    result.save(path.with_suffix(".h5"))
    return time.process_time() - began, peak_bytes()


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
        [
            timeit.timeit(call, timer=time.process_time, number=CALLS, globals=names)
            for call in ("step()", "empty(array)")
        ]
        for _ in range(9)
    ]
    step, empty = (statistics.median(each) / CALLS * 1e9 for each in zip(*turns, strict=True))
    return step, empty


def closed_form_error(operation: str, algorithm: str, steps: float, buffers: float) -> float:
    """Of a mebibyte on one crossbar, against so many steps of alpha and buffers' worth of beta."""
    scenario = ns.Scenario(
        topology=ns.FatTree(arity=RANKS, levels=1),
        router=ns.Router(buffer_flits=16),
        traffic=(ns.Uniform(load=0.1, packet_flits=1),),
    )
    alpha, beta = ns.check(scenario).zero_load_latency, (8 + 1) / 8 / scenario.flit_bytes
    collective: dict[str, Any] = {
        "kind": "collective",
        "operation": operation,
        "algorithm": algorithm,
    }
    collective |= {"bytes": 2**20, "packet_flits": 8, "header_flits": 1}
    cycles = ns.run(scenario.replace(traffic=[collective]), progress=False).completion_cycles
    assert cycles is not None
    return cycles / (steps * alpha + buffers * 2**20 * beta) - 1


def main() -> None:
    for (operation, algorithm), form in FORMS.items():
        error = closed_form_error(operation, algorithm, *form)
        print(f"{operation} by {algorithm}: {error:+.2%} from its closed form")
    for side, threads in ((4, 1), (32, 2)):
        seconds = gap_seconds(side, threads)
        print(f"a gap of 10⁹ cycles on {side}×{side} routers, threads = {threads}: {seconds:.2f} s")
    step, empty = step_nanoseconds()
    print(f"an idle step: {step:.0f} ns, {step / empty:.1f}× the {empty:.0f} ns of an empty call")
    with tempfile.TemporaryDirectory() as folder:
        for messages, shuffled in TRACES:
            write_trace(path := Path(folder, "trace.csv.gz"), messages, shuffled)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, peak = process.submit(replay, path).result()
            ids = " with shuffled ids" * shuffled
            print(f"{messages:,} messages{ids}: {seconds:.1f} s of CPU, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
