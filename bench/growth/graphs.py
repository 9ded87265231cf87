"""Graphs, RapidChiplet designs and BookSim configs."""

import math
from functools import partial
from pathlib import Path

import networkx as nx

import nocsim as ns
from bench.growth.chiplet_designs import row_of_chiplets, write_design
from bench.growth.timing import Case, Work, print_growth


def ring(edges: int) -> nx.Graph:
    graph = nx.Graph()
    nx.add_cycle(graph, (f"r{x}" for x in range(edges)), latency_cycles=2)
    return graph


def written(path: Path, text: str) -> Work:
    path.write_text(text, encoding="utf-8")
    return partial(ns.read_scenario, path)


def from_python(_: Path, edges: int) -> Work:
    return partial(ns.Graph.from_networkx, ring(edges))


def graphml(folder: Path, edges: int) -> Work:
    return written(folder / "a.graphml", "\n".join(nx.generate_graphml(ring(edges))))


def dot(folder: Path, edges: int) -> Work:
    lines = (f"{start} -- {end} [latency_cycles=2]\n" for start, end in ring(edges).edges)
    return written(folder / "a.dot", f"graph {{\n{''.join(lines)}}}")


def design(folder: Path, pairs: int) -> Work:
    parts = row_of_chiplets(count=round(math.sqrt(pairs) / 2 + 0.5), units=2)
    return partial(ns.read_scenario, write_design(folder, parts))


def design_with_trace(folder: Path, packets: int) -> Work:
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


def booksim(folder: Path, lines: int) -> Work:
    return written(folder / "a.cfg", "topology = mesh;\n" + "k = 4; // a side\n" * lines)


READERS: dict[str, tuple[Case, int]] = {
    "networkx, edges": (from_python, 10_000),
    "GraphML, edges": (graphml, 5000),
    "DOT, edges": (dot, 100),
    "RapidChiplet, pairs of units": (design, 5000),
    "RapidChiplet, packets": (design_with_trace, 3000),
    "BookSim, lines": (booksim, 5000),
}


def measure() -> None:
    for name, (case, size) in READERS.items():
        print_growth(name, case, size)
