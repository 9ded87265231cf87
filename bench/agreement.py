"""nocsim beside BookSim's reference results: `python -m bench.agreement [CASE ...]`.

Prints a row for each case and load, and exits with 1 if any is outside its tolerance. With
--without, each case's option is turned off as its second line says, and the case has to be outside.
"""

import argparse
import csv
import math
import re
import statistics
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nocsim as ns
from nocsim.workload import RandomTraffic

CASES = Path(__file__).parent / "cases"
TOLERANCE = {"zero": 0.02, "low": 0.02, "mid": 0.03, "high": 0.05, "overload": 0.08, "batch": 0.08}
PACKETS = 200_000
"""Measured for each latency, which brings our own standard error under 0.3%."""


@dataclass(frozen=True)
class Row:
    case: str
    role: str
    load: float
    """The `injection_rate` of every class, in flits."""
    booksim: float
    """Mean packet latency in cycles; at overload the accepted load; of a batch, its cycles."""
    warmup_cycles: int
    measure_cycles: int
    seeds: int
    traffic_class: int | None
    """None is all of them together."""

    @property
    def label(self) -> str:
        return self.case if self.traffic_class is None else f"{self.case}/{self.traffic_class}"


def reference_rows() -> list[Row]:
    with (CASES / "reference.csv").open(newline="") as file:
        return [
            Row(
                case=row["case"],
                role=row["role"],
                load=float(row["offered_flits_per_node_cycle"] or 0),
                booksim=float(
                    row["batch_cycles"]
                    or row["packet_latency_mean"]
                    or row["accepted_flits_per_node_cycle"]
                ),
                warmup_cycles=int(row["warmup_cycles"] or 0),
                measure_cycles=int(row["measured_cycles_per_seed"] or 0),
                seeds=int(row["seeds"]),
                traffic_class=int(row["traffic_class"]) if row["traffic_class"] else None,
            )
            for row in csv.DictReader(file)
        ]


def option_off(case: str) -> list[str]:
    """The overrides that turn off what a case is about. There are none if that is its network."""
    line = re.search(r"^// Without it: (.*)", (CASES / f"{case}.cfg").read_text(), re.MULTILINE)
    return line[1].split() if line else []


def measure(row: Row, packets: int = PACKETS, overrides: Sequence[str] = ()) -> float:
    """Overload is not a steady state, so it is measured over the same cycles as in BookSim."""
    load = (f"injection_rate={row.load}", "injection_rate_uses_flits=1")
    with warnings.catch_warnings(action="ignore", category=ns.NocsimWarning):
        scenario = ns.read_scenario(CASES / f"{row.case}.cfg", *load, *overrides)
        seeds = range(row.seeds)
        if row.role != "batch":
            cycles = row.measure_cycles if row.role == "overload" else _cycles(scenario, packets)
            run = ns.Run(
                warmup_cycles=row.warmup_cycles, measure_cycles=cycles, drain=row.role != "overload"
            )
            scenario = scenario.replace(run=run)
        if row.role not in ("batch", "overload"):
            return _figure(row, ns.run(scenario))
        return statistics.mean(_figure(row, ns.run(scenario.replace(seed=seed))) for seed in seeds)


def _cycles(scenario: ns.Scenario, packets: int) -> int:
    rate = sum(x.load / x.mean_flits for x in scenario.traffic if isinstance(x, RandomTraffic))
    return round(packets / rate / scenario.topology.size().nodes)


def _figure(row: Row, result: ns.Result) -> float:
    if row.role == "batch":
        return result.completion_cycles or math.inf
    accepted, latency = result.accepted_load, result.latency
    if row.traffic_class is not None:
        own = list(result.classes.values())[row.traffic_class]
        accepted, latency = own.accepted_flits_per_cycle / result.senders, own.latency
    if row.role == "overload":
        return accepted
    return latency.mean if latency else math.inf


def compare(row: Row, overrides: Sequence[str]) -> float:
    """Print the row, and return the size of the error."""
    ours = measure(row, overrides=overrides)
    error, limit = ours / row.booksim - 1, TOLERANCE[row.role]
    print(
        f"{row.label:28}{row.role:10}{row.load:8.4g}{row.booksim:10.4g}{ours:10.4g}"
        f"{error:+9.2%}{limit:7.0%}{'  OUTSIDE' if abs(error) > limit else ''}",
        flush=True,
    )
    return abs(error)


def all_agree(rows: list[Row]) -> bool:
    errors: dict[str, list[float]] = {}
    for row in rows:
        errors.setdefault(row.role, []).append(compare(row, ()))
    print()
    for role, each in errors.items():
        print(f"{role}: {len(each)} rows, mean {statistics.mean(each):.2%}, worst {max(each):.2%}")
    outside = sum(error > TOLERANCE[role] for role, each in errors.items() for error in each)
    print(f"{len(rows) - outside} of {len(rows)} rows are within tolerance")
    return not outside


def all_need_their_options(rows: list[Row]) -> bool:
    noticed: dict[str, bool] = {}
    for row in reversed(rows):
        if (overrides := option_off(row.case)) and not noticed.get(row.case):
            noticed[row.case] = compare(row, overrides) > TOLERANCE[row.role]
    print(f"\n{sum(noticed.values())} of {len(noticed)} cases are outside without their option")
    return all(noticed.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--without", action="store_true", help="turn each case's option off")
    options = parser.parse_args()
    rows = [row for row in reference_rows() if row.case in options.cases or not options.cases]
    if unknown := set(options.cases) - {row.case for row in rows}:
        parser.error(f"there is no case {min(unknown)} in {CASES}")
    print(f"{'case':28}{'role':10}{'load':>8}{'BookSim':>10}{'nocsim':>10}{'error':>9}{'limit':>7}")
    return 0 if (all_need_their_options if options.without else all_agree)(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
