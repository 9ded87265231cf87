"""`check`'s estimate against a run's peak resident memory: `python -m bench.memory [NAME ...]`."""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import nocsim as ns
from bench.timers import peak_bytes
from nocsim.engine.state.arrays import memory_bytes
from nocsim.io.examples import example_files
from nocsim.plan import plan

TOLERANCE = 0.25
FEW_CYCLES = ns.Run(warmup_cycles=0, measure_cycles=200, drain=False)


def large_scenarios() -> dict[str, ns.Scenario]:
    """In each, one part of the state outweighs the program."""

    def scenario(topology: ns.Topology, load: float = 0.02, **more: object) -> ns.Scenario:
        traffic = ns.Uniform(load=load, packet_flits=1)
        return ns.Scenario.from_dict(
            {"topology": topology, "traffic": traffic, "run": FEW_CYCLES} | more
        )

    leaves, mesh = ns.LeafSpine(leaves=16, nodes_per_leaf=16), ns.Mesh(shape=(200, 200))
    deep = ns.Router(vcs=4, buffer_flits=1024)
    long = ns.Link(latency_cycles=4000, buffer_flits=4096, bit_error_rate=1e-9)
    windows = ns.Collective(operation="all_to_all", bytes=2**15, pacing=ns.Window(flits=8))
    return {
        "ports": scenario(mesh, 0.002, router=ns.Router(vcs=8), traffic=ns.Uniform(load=0.002)),
        "long headers": scenario(leaves, 0.5, router=deep, routing=ns.Auto(paths="ecmp")),
        "lanes and replay": scenario(
            ns.Mesh(shape=(24, 24), link=long), router=ns.Router(vcs=1), run=ns.Run(drain=False)
        ),
        "shared buffers": scenario(
            ns.FatTree(arity=256, levels=1),
            router=ns.Router(vcs=1, buffer_flits=8192, queueing="shared"),
            traffic=(ns.Hotspot(destinations=(0,), load=0.9, packet_flits=1), ns.Uniform(load=0.1)),
            run=ns.Run(drain=False),
        ),
        "paced messages": ns.Scenario(topology=ns.FatTree(arity=28, levels=2), traffic=(windows,)),
        "queues": scenario(
            mesh, 0.002, router={"queueing": "output"}, scheduler=ns.Pifo(rank="stfq")
        ),
        "telemetry": scenario(
            ns.Mesh(shape=(64, 64)), telemetry=ns.Telemetry(matrix=True, matrix_rows=4096)
        ),
        "flow statistics": scenario(
            ns.Mesh(shape=(100, 100)), run=FEW_CYCLES.replace(most_flows=10**4)
        ),
        "multicast": ns.Scenario(topology=mesh, traffic=(ns.Multicast(source=0, bytes=128),)),
    }


def measure(scenario: ns.Scenario) -> float:
    """Call it in a fresh process."""
    warnings.simplefilter("ignore", ns.NocsimWarning)
    str(ns.run(scenario, threads=1, progress=False))
    return peak_bytes()


def peak_of(scenario: ns.Scenario) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(measure, scenario).result()


def main() -> int:
    """The kernels must be in the cache, as an earlier run of this leaves them."""
    scenarios = {name: ns.example(name) for name in example_files()} | large_scenarios()
    print(f"{'scenario':20}{'estimate MB':>12}{'peak MB':>9}{'error':>7}")
    worst = 0.0
    for name in sys.argv[1:] or scenarios:
        estimate, peak = memory_bytes(plan(scenarios[name])), peak_of(scenarios[name])
        worst = max(worst, abs(error := estimate / peak - 1))
        print(f"{name:20}{estimate / 1e6:12,.0f}{peak / 1e6:9,.0f}{error:+7.0%}", flush=True)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
