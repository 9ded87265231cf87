"""How an irregular graph's set-up grows with its routers: `python -m bench.growth_routing`."""

import itertools
import random
import time
import warnings

import nocsim as ns

RUN = ns.Run(warmup_cycles=0, measure_cycles=10, drain=False)
SIZES = (100, 250, 500, 800, 1000, 1600)
"""Each is timed, and so is ten times as much."""


def irregular_graph(routers: int, seed: int = 0) -> tuple[float, str]:
    """The CPU seconds from the edges of a ring with random chords to a result; and the routing."""
    rng, edges = random.Random(seed), [(x, (x + 1) % routers) for x in range(routers)]
    for _ in range(2):
        edges += [*itertools.pairwise(rng.sample(range(routers), routers))][::2]
    began = time.process_time()
    graph = ns.Graph(edges=tuple(ns.Edge(routers=each) for each in edges))
    scenario = ns.Scenario(topology=graph, traffic=(ns.Uniform(load=0.01),), run=RUN)
    result = ns.run(scenario, progress=False, threads=1)
    return time.process_time() - began, str(result.routing)


def main() -> None:
    warnings.simplefilter("ignore", ns.NocsimWarning)
    for routers in (100, 400, 10_000):  # these load all the kernels
        irregular_graph(routers, seed=1)
    print("| Routers | Set-up | At ten times as many | Ratio |\n" + "|---" * 4 + "|")
    for routers in SIZES:
        (small, first), (large, second) = irregular_graph(routers), irregular_graph(10 * routers)
        figures = f"{small:.2f} s, {first} | {large:.2f} s, {second} | {large / small:.1f}"
        print(f"| {routers:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
