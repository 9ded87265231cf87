"""What the benchmarks of speed run."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import nocsim as ns
from bench.agreement import CASES


@dataclass(frozen=True)
class Workload:
    scenario: ns.Scenario
    """Its `run` gives the warm-up, and the cycles that are timed."""
    booksim: dict[str, object] = field(default_factory=dict)
    """Its `config`, and the keys to change. Empty where BookSim cannot run it."""
    cnsim: dict[str, object] = field(default_factory=dict)


def fair_queueing(packet: Any, now: int, state: Any) -> int:
    """The built-in "stfq", as a user would write it."""
    start: int = max(packet.virtual_time, state[0])
    state[0] = start + packet.flits * packet.flit_cost
    return start


def _mesh(side: int, traffic: ns.Traffic, warmup: int, cycles: int) -> ns.Scenario:
    run = ns.Run(warmup_cycles=warmup, measure_cycles=cycles, drain=False)
    return ns.Scenario(topology=ns.Mesh(shape=(side, side)), traffic=(traffic,), run=run)


def _uniform(side: int, load: float, warmup: int, cycles: int, booksim_cycles: int) -> Workload:
    """BookSim is timed over fewer cycles, a number that divides the warm-up."""
    booksim = {"k": side, "injection_rate": load, "sample_period": booksim_cycles}
    return Workload(
        _mesh(side, ns.Uniform(load=load), warmup, cycles),
        booksim={"config": "mesh8_uniform.cfg", **booksim},
        cnsim={"side": side, "load": load, "cycles": max(2 * warmup, cycles // 4)},
    )


def _chiplets() -> Workload:
    with warnings.catch_warnings(action="ignore", category=ns.NocsimWarning):
        scenario = ns.read_scenario(CASES / "chiplet2x2.cfg").with_load(0.1)
    run = ns.Run(warmup_cycles=10_000, measure_cycles=400_000, drain=False)
    booksim = {"config": "chiplet2x2.cfg", "injection_rate": 0.1, "sample_period": 10_000}
    return Workload(scenario.replace(run=run), booksim)


_MESH32 = _uniform(32, 0.06, 400, 20_000, 400)
WORKLOADS = {
    "mesh8": _uniform(8, 0.2, 10_000, 300_000, 10_000),
    "mesh32": _MESH32,
    "mesh128": _uniform(128, 0.015, 800, 1600, 100),
    "saturated8": replace(_uniform(8, 0.5, 2000, 100_000, 2000), cnsim={}),
    "chiplets": _chiplets(),
    "stfq32": Workload(_MESH32.scenario.replace(scheduler=ns.Pifo(rank="stfq"))),
    "own_rank32": Workload(_MESH32.scenario.replace(scheduler=ns.Pifo(rank=fair_queueing))),
    "million_uniform": Workload(_mesh(1000, ns.Uniform(load=0.001), 0, 600)),
    "million_neighbor": Workload(_mesh(1000, ns.Neighbor(load=0.2), 64, 192)),
}
