"""An irregular graph's set-up."""

import itertools
import random
import time

import nocsim as ns
from bench.growth.timing import print_row

RUN = ns.Run(warmup_cycles=0, measure_cycles=10, drain=False)
SIZES = (100, 250, 500, 800, 1000)
"""Each is timed, and so is ten times as much."""


def irregular_graph(routers: int, seed: int = 0) -> tuple[float, str | None]:
    """The CPU seconds from the edges of a ring with random chords to a result; and the routing."""
    rng, edges = random.Random(seed), [(x, (x + 1) % routers) for x in range(routers)]
    for _ in range(2):
        edges += [*itertools.pairwise(rng.sample(range(routers), routers))][::2]
    began = time.process_time()
    graph = ns.Graph(edges=tuple(ns.Edge(routers=each) for each in edges))
    scenario = ns.Scenario(topology=graph, traffic=(ns.Uniform(load=0.01),), run=RUN)
    result = ns.run(scenario, progress=False, threads=1)
    return time.process_time() - began, str(result.routing)


def measure() -> None:
    for routers in (400, 10 * max(SIZES)):  # these load the kernels of both routings
        irregular_graph(routers, seed=1)
    for routers in SIZES:
        (small, first), (large, second) = irregular_graph(routers), irregular_graph(10 * routers)
        routings = " and then ".join(dict.fromkeys((f"`{first}`", f"`{second}`")))
        print_row(f"Set-up of a random graph under {routings}, routers", routers, small, large)
