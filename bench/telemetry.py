"""What telemetry costs in time, and memory against a run's length: `python -m bench.telemetry`."""

import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import nocsim as ns
from bench.timers import peak_bytes

CYCLES = 100_000
EVERYTHING = ns.Telemetry(
    stalls=True,
    window_cycles=100,
    link_windows=True,
    matrix=True,
    packets=True,
    traced_fraction=0.01,
)
CHOICES = {
    "off": ns.Telemetry(),
    "stalls": ns.Telemetry(stalls=True),
    "packets": ns.Telemetry(packets=True),
    "everything": EVERYTHING,
}


def mesh(telemetry: ns.Telemetry, cycles: int) -> ns.Scenario:
    return ns.Scenario(
        topology=ns.Mesh(shape=(8, 8)),
        traffic=(ns.Uniform(load=0.2),),
        run=ns.Run(measure_cycles=cycles),
        telemetry=telemetry,
    )


def seconds(scenario: ns.Scenario) -> float:
    began = time.perf_counter()
    ns.run(scenario, progress=False)
    return time.perf_counter() - began


def megabytes(scenario: ns.Scenario) -> tuple[float, float]:
    """The peak of memory in running and saving it, and the file. Call it in a fresh process."""
    with tempfile.TemporaryDirectory() as folder:
        ns.run(scenario, progress=False).save(path := Path(folder, "run.h5"))
        return peak_bytes() / 1e6, path.stat().st_size / 1e6


def main() -> None:
    rounds = [[seconds(mesh(each, CYCLES)) for each in CHOICES.values()] for _ in range(6)][1:]
    for place, name in enumerate(CHOICES):
        print(f"{name:12}{statistics.median(x[place] / x[0] for x in rounds):6.2f}× the time")
    for name in ("off", "everything"):
        for cycles in (2 * CYCLES, 20 * CYCLES):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                peak, file = process.submit(megabytes, mesh(CHOICES[name], cycles)).result()
            print(f"{name:12}{cycles:10,} cycles: peak {peak:.0f} MB, file {file:.1f} MB")


if __name__ == "__main__":
    main()
