"""Small tables and TOML, and a run of a dense matrix."""

import json
import math
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import nocsim as ns
from bench.growth.timing import Work, print_growth, print_row
from nocsim.io.routing_table import read_rows

ROWS = 10_000
DENSE_NODES = 1024


def square(cells: int) -> Iterable[str]:
    nodes = range(math.isqrt(cells))
    yield ",".join(["src\\dst", *map(str, nodes)])
    for source in nodes:
        yield ",".join([str(source), *(_load(source, x, len(nodes)) for x in nodes)])


def pairs(rows: int, header: str = "src dst load") -> Iterable[str]:
    nodes = range(math.isqrt(rows))
    yield header.replace(" ", ",")
    yield from (f"{a},{b},{_load(a, b, len(nodes))}" for a in nodes for b in nodes)


def _load(source: int, destination: int, nodes: int) -> str:
    return f"{(1 + (source * 7 + destination) % 9) / nodes / 100:.3g}"


def outages(rows: int) -> Iterable[str]:
    events = [{"node_id": x, "event_time": x, "event_type": "fault_start"} for x in range(rows)]
    return [json.dumps(events)]


def scenario(rows: int) -> Iterable[str]:
    yield 'topology = { kind = "mesh", shape = [32, 32] }\n[[traffic]]\nkind = "matrix"\npairs = ['
    yield from (f"[{x // 1024}, {x % 1024}, 1e-5]," for x in range(rows))
    yield "]"


READERS: dict[str, tuple[Callable[[Path], Any], Callable[[int], Iterable[str]]]] = {
    "Square matrix": (ns.read_pairs, square),
    "Matrix of pairs": (ns.read_pairs, pairs),
    "Noxim table": (ns.read_pairs, partial(pairs, header="src dst pir")),
    "Edge list": (ns.read_graph, lambda n: (f"{x},{x + 1}" for x in range(n))),
    "anynet": (ns.read_graph, lambda n: (f"router {x} node {x} router {x + 1}" for x in range(n))),
    "Routing table": (read_rows, lambda n: (f"{x // 1024},{x % 1024},1" for x in range(n))),
    "Flow sizes": (ns.read_flow_sizes, lambda n: (f"{x},{(x + 1) / n}" for x in range(n))),
    "Outages": (ns.read_outages, outages),
    "TOML scenario": (ns.read_scenario, scenario),
}


def table(name: str, folder: Path, rows: int) -> Work:
    read, lines = READERS[name]
    (path := folder / "table").write_text("\n".join(lines(rows)))
    return partial(read, path)


def matrix_growth(name: str, folder: Path) -> None:
    """The CPU seconds of a whole `nocsim run` of one cycle, with a tenth of the cells and all."""
    (path := folder / "dense.toml").write_text(
        'topology = { kind = "mesh", shape = [32, 32] }\n'
        'traffic = { kind = "matrix", file = "table" }\n'
        "run = { warmup_cycles = 0, measure_cycles = 1, drain = false }"
    )

    def seconds(cells: int) -> float:
        (folder / "table").write_text("\n".join(READERS[name][1](cells)))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "nocsim", "run", str(path), "--threads", "1"]
        subprocess.run(command, check=True, capture_output=True)
        return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)

    seconds(4)  # fills the compile cache
    cells = DENSE_NODES**2
    print_row(f"{name}, `nocsim run`", cells // 10, seconds(cells // 10), seconds(cells))


def measure() -> None:
    for name in READERS:
        print_growth(name, partial(table, name), ROWS)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("Square matrix", "Matrix of pairs"):
            matrix_growth(name, Path(folder))
