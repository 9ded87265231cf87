"""Measure configs in BookSim: `python -m bench.reference BOOKSIM CASE ...`.

Each CASE names a config in bench/cases, and its rows in the reference table are replaced.
"""

import argparse
import csv
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import booksim

CASES = Path(__file__).parent / "cases"
SHARE_OF_SATURATION = {"zero": 0.025, "low": 0.3, "mid": 0.6, "high": 0.8}
ROLES = (*SHARE_OF_SATURATION, "overload")
COLUMNS = (
    "case",
    "offered_flits_per_node_cycle",
    "role",
    "packet_latency_mean",
    "packet_latency_sd",
    "network_latency_mean",
    "accepted_flits_per_node_cycle",
    "seeds",
    "routers_visited_mean",
    "warmup_cycles",
    "measured_cycles_per_seed",
)
ACCEPTED = "Accepted flit rate average"
FEWEST_SEEDS, MOST_SEEDS = 3, 12
STANDARD_ERROR = 0.006
"""Seeds are added until the mean is known this well."""
LIGHTEST_LOAD = 0.01
SATURATED_LATENCY = 3
"""Times the latency at the lightest load."""

Row = dict[str, str]


@dataclass(frozen=True)
class Case:
    binary: Path
    name: str
    window: tuple[int, int] | None = None

    def run(self, load: float, window: tuple[int, int], drain: bool, seed: int = 0) -> str:
        settings = booksim.fixed_window(*window) | {
            "injection_rate": f"{load:f}",
            "injection_rate_uses_flits": 1,
            "sim_type": "latency" if drain else "throughput",
            "seed": seed,
        }
        return booksim.run(self.binary, CASES / f"{self.name}.cfg", settings)

    def saturation(self) -> float:
        """Roughly, by halving the range of loads."""

        def latency(load: float) -> float:
            return booksim.figure(self.run(load, (1000, 1000), drain=False), booksim.LATENCY)

        low, high, limit = LIGHTEST_LOAD, 1.0, SATURATED_LATENCY * latency(LIGHTEST_LOAD)
        for _ in range(6):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if latency(middle) < limit else (low, middle)
        return low

    def runs(self, load: float, window: tuple[int, int], compared: str) -> list[str]:
        outputs: list[str] = []
        for seed in range(MOST_SEEDS):
            outputs.append(self.run(load, window, compared == booksim.LATENCY, seed))
            if len(outputs) >= FEWEST_SEEDS and _is_precise(_figures(outputs, compared)):
                break
        return outputs

    def row(self, role: str, load: float) -> Row:
        window, steady = self.window or _window(role), role != "overload"
        outputs = self.runs(load, window, booksim.LATENCY if steady else ACCEPTED)

        def mean(name: str) -> float:
            return statistics.mean(_figures(outputs, name))

        spread = statistics.stdev(_figures(outputs, booksim.LATENCY))
        latencies = (mean(booksim.LATENCY), spread, mean("Network latency average"))
        values = (
            *(self.name, load, role),
            *(f"{each:.3f}" if steady else "" for each in latencies),
            *(f"{mean(ACCEPTED):.5g}", len(outputs), f"{mean('Hops average'):.3f}", *window),
        )
        return dict(zip(COLUMNS, map(str, values), strict=True))

    def rows(self, roles: Iterable[str], saturation: float | None) -> Iterator[Row]:
        for role in roles:
            if role == "overload":
                yield self.row(role, 1.0)
            else:
                saturation = saturation or self.saturation()
                yield self.row(role, float(f"{SHARE_OF_SATURATION[role] * saturation:.3g}"))


def _window(role: str) -> tuple[int, int]:
    """Cycles of warm-up, and cycles measured."""
    return {"zero": (1000, 15000), "low": (1000, 3000), "mid": (1000, 3000)}.get(role, (2000, 4000))


def _figures(outputs: list[str], name: str) -> list[float]:
    return [booksim.figure(output, name) for output in outputs]


def _is_precise(values: list[float]) -> bool:
    error = statistics.stdev(values) / math.sqrt(len(values))
    return error < STANDARD_ERROR * statistics.mean(values)


def store(table: Path, row: Row) -> None:
    """In the place of the row for the same case and role, or else at the end."""
    old = csv.DictReader(table.read_text().splitlines() if table.exists() else [])
    rows = {(each["case"], each["role"]): each for each in (*old, row)}
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, metavar="BOOKSIM")
    parser.add_argument("cases", nargs="+", metavar="CASE")
    parser.add_argument("--roles", nargs="+", choices=ROLES, default=ROLES)
    parser.add_argument("--saturation", type=float, help="default: search for it")
    parser.add_argument(
        "--window", nargs=2, type=int, metavar=("WARMUP", "MEASURED"), help="default: by role"
    )
    parser.add_argument("--table", type=Path, default=CASES / "reference.csv")
    options = parser.parse_args()
    for name in options.cases:
        if not (CASES / f"{name}.cfg").exists():
            parser.error(f"there is no case {name} in {CASES}")
    for name in options.cases:
        case = Case(options.binary, name, options.window)
        for row in case.rows(options.roles, options.saturation):
            print(",".join(row.values()), flush=True)
            store(options.table, row)


if __name__ == "__main__":
    main()
