"""Measure configs in BookSim: `python -m bench.reference BOOKSIM CASE ...`.

Each CASE names a config in bench/cases, and its rows in the reference table are replaced. A load
is the `injection_rate` of every class, in flits.
"""

import argparse
import csv
import math
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import booksim
from bench.booksim import ACCEPTED, BATCH_CYCLES, LATENCY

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
    "traffic_class",
    "batch_cycles",
)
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

    @property
    def config(self) -> Path:
        return CASES / f"{self.name}.cfg"

    def setting(self, key: str) -> str:
        values = re.findall(rf"^{key} = (.*);", self.config.read_text(), re.MULTILINE)
        return str(values[-1]) if values else ""

    def classes(self, compared: str) -> Sequence[int | None]:
        """Priority moves delay between classes, so there each one's latency is compared.

        Their shares of an overload are not: BookSim's depend on a fault in its nodes, which
        docs/validation.md describes.
        """
        by_class = self.setting("priority") == "class" and compared == LATENCY
        return range(int(self.setting("classes"))) if by_class else [None]

    def run(self, load: float, window: tuple[int, int], drain: bool, seed: int = 0) -> str:
        settings = booksim.fixed_window(*window) | {
            "injection_rate": f"{load:f}",
            "injection_rate_uses_flits": 1,
            "sim_type": "latency" if drain else "throughput",
            "seed": seed,
        }
        return booksim.run(self.binary, self.config, settings)

    def saturation(self) -> float:
        """Roughly, by halving the range of loads."""

        def latency(load: float) -> float:
            return booksim.overall(self.run(load, (1000, 1000), drain=False), LATENCY)

        low, high, limit = LIGHTEST_LOAD, 1.0, SATURATED_LATENCY * latency(LIGHTEST_LOAD)
        for _ in range(6):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if latency(middle) < limit else (low, middle)
        return low

    def runs(self, run: Callable[[int], str], compared: str) -> list[str]:
        outputs: list[str] = []
        for seed in range(MOST_SEEDS):
            outputs.append(run(seed))
            figures = (_figures(outputs, compared, each) for each in self.classes(compared))
            if len(outputs) >= FEWEST_SEEDS and all(map(_is_precise, figures)):
                break
        return outputs

    def rows_at(self, role: str, load: float) -> Iterator[Row]:
        window, steady = self.window or _window(role), role != "overload"
        run = partial(self.run, load, window, steady)
        compared = LATENCY if steady else ACCEPTED
        outputs = self.runs(run, compared)
        for each in self.classes(compared):
            latency, network, accepted, hops = (
                statistics.mean(_figures(outputs, name, each))
                for name in (LATENCY, "Network latency average", ACCEPTED, "Hops average")
            )
            latencies = (latency, statistics.stdev(_figures(outputs, LATENCY, each)), network)
            values = (
                *(self.name, load, role),
                *(f"{value:.3f}" if steady else "" for value in latencies),
                *(f"{accepted:.5g}", len(outputs), f"{hops:.3f}", *window),
                *("" if each is None else each, ""),
            )
            yield dict(zip(COLUMNS, map(str, values), strict=True))

    def batch_row(self) -> Row:
        outputs = self.runs(
            lambda seed: booksim.run(self.binary, self.config, {"seed": seed}), BATCH_CYCLES
        )
        return dict.fromkeys(COLUMNS, "") | {
            "case": self.name,
            "role": "batch",
            "seeds": str(len(outputs)),
            "batch_cycles": f"{statistics.mean(_figures(outputs, BATCH_CYCLES)):.1f}",
        }

    def rows(self, roles: Iterable[str], saturation: float | None) -> Iterator[Row]:
        if self.setting("sim_type") == "batch":
            yield self.batch_row()
            return
        for role in roles:
            if role == "overload":
                yield from self.rows_at(role, 1.0)
            else:
                saturation = saturation or self.saturation()
                load = float(f"{SHARE_OF_SATURATION[role] * saturation:.3g}")
                yield from self.rows_at(role, load)


def _window(role: str) -> tuple[int, int]:
    """Cycles of warm-up, and cycles measured."""
    return {"zero": (1000, 15000), "low": (1000, 3000), "mid": (1000, 3000)}.get(role, (2000, 4000))


def _figures(outputs: list[str], name: str, traffic_class: int | None = None) -> list[float]:
    return [booksim.overall(output, name, traffic_class) for output in outputs]


def _is_precise(values: list[float]) -> bool:
    error = statistics.stdev(values) / math.sqrt(len(values))
    return error < STANDARD_ERROR * statistics.mean(values)


def store(table: Path, row: Row) -> None:
    """In the place of the row for the same case, role and class, or else at the end."""
    old = csv.DictReader(table.read_text().splitlines() if table.exists() else [])
    rows = {
        (each["case"], each["role"], each.get("traffic_class", "")): each for each in (*old, row)
    }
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
