"""The time to read ten times as large a graph, RapidChiplet design or BookSim config.

python -m bench.growth_graphs
"""

import math
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx

import nocsim as ns
from tests.support.chiplet_designs import row_of_chiplets, write_design

REPEATS = 3

Reading = Callable[[], object]


def ring(edges: int) -> nx.Graph:
    graph = nx.Graph()
    nx.add_cycle(graph, (f"r{x}" for x in range(edges)), latency_cycles=2)
    return graph


def written(path: Path, text: str) -> Reading:
    path.write_text(text, encoding="utf-8")
    return partial(ns.read_scenario, path)


def from_python(_: Path, edges: int) -> Reading:
    return partial(ns.Graph.from_networkx, ring(edges))


def graphml(folder: Path, edges: int) -> Reading:
    return written(folder / "a.graphml", "\n".join(nx.generate_graphml(ring(edges))))


def dot(folder: Path, edges: int) -> Reading:
    lines = (f"{start} -- {end} [latency_cycles=2]\n" for start, end in ring(edges).edges)
    return written(folder / "a.dot", f"graph {{\n{''.join(lines)}}}")


def design(folder: Path, pairs: int) -> Reading:
    parts = row_of_chiplets(count=round(math.sqrt(pairs) / 2 + 0.5), units=2)
    return partial(ns.read_scenario, write_design(folder, parts))


def design_with_trace(folder: Path, packets: int) -> Reading:
    ends = {"source_chiplet": 0, "source_unit": 0, "destination_chiplet": 1, "destination_unit": 0}
    trace = [
        {
            "id": x,
            "injection_cycle": x,
            "size_in_flits": 1,
            "reverse_dependencies": [x - 1] * (x > 0),
        }
        | ends
        for x in range(packets)
    ]
    path = write_design(folder, row_of_chiplets() | {"trace": trace})
    return partial(ns.read_scenario, path, "mode=trace")


def booksim(folder: Path, lines: int) -> Reading:
    return written(folder / "a.cfg", "topology = mesh;\n" + "k = 4; // a side\n" * lines)


READERS: dict[str, tuple[Callable[[Path, int], Reading], int]] = {
    "networkx, edges": (from_python, 20_000),
    "GraphML, edges": (graphml, 5000),
    "DOT, edges": (dot, 300),
    "RapidChiplet, pairs of units": (design, 5000),
    "RapidChiplet, packets": (design_with_trace, 3000),
    "BookSim, lines": (booksim, 5000),
}


def seconds(read: Reading) -> float:
    def once() -> float:
        start = time.process_time()
        read()
        return time.process_time() - start

    return min(once() for _ in range(REPEATS))


def print_growth(name: str) -> None:
    prepare, size = READERS[name]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        small, large = (seconds(prepare(Path(folder), each)) for each in (size, 10 * size))
    print(
        f"| {name} | {size:,} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |", flush=True
    )


def main() -> None:
    print("| Input | n | At n | At 10 n | Ratio |\n|---|---|---|---|---|")
    for name in READERS:
        print_growth(name)


if __name__ == "__main__":
    main()
