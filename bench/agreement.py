"""nocsim beside BookSim's reference results: `python -m bench.agreement [CASE ...]`.

Prints a row for each case and load, and exits with 1 if any is outside its tolerance.
"""

import argparse
import csv
import statistics
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import nocsim as ns

CASES = Path(__file__).parent / "cases"
TOLERANCE = {"zero": 0.02, "low": 0.02, "mid": 0.03, "high": 0.05, "overload": 0.08}
PACKETS = 200_000
"""Measured for each latency, which brings our own standard error under 0.3%."""


@dataclass(frozen=True)
class Row:
    case: str
    role: str
    load: float
    booksim: float
    """Mean packet latency in cycles, or at overload the accepted load."""
    warmup_cycles: int
    measure_cycles: int
    seeds: int


def reference_rows() -> list[Row]:
    rows = []
    for path in sorted(CASES.glob("reference*.csv")):
        with path.open(newline="") as file:
            rows += [
                Row(
                    case=row["case"],
                    role=row["role"],
                    load=float(row["offered_flits_per_node_cycle"]),
                    booksim=float(
                        row["packet_latency_mean"] or row["accepted_flits_per_node_cycle"]
                    ),
                    warmup_cycles=int(row["warmup_cycles"]),
                    measure_cycles=int(row["measured_cycles_per_seed"]),
                    seeds=int(row["seeds"]),
                )
                for row in csv.DictReader(file)
            ]
    return rows


def measure(row: Row, packets: int = PACKETS) -> float:
    """Overload is not a steady state, so it is measured over the same cycles as in BookSim."""
    with warnings.catch_warnings(action="ignore", category=ns.NocsimWarning):
        scenario = ns.read_scenario(CASES / f"{row.case}.cfg").with_load(row.load)
        if row.role == "overload":
            run = ns.Run(warmup_cycles=row.warmup_cycles, measure_cycles=row.measure_cycles)
            runs = (ns.run(scenario.replace(run=run, seed=seed)) for seed in range(row.seeds))
            return statistics.mean(result.accepted_load for result in runs)
        rate = row.load / scenario.traffic[0].packet_flits * scenario.topology.size().nodes
        run = ns.Run(warmup_cycles=row.warmup_cycles, measure_cycles=round(packets / rate))
        latency = ns.run(scenario.replace(run=run)).latency
        return latency.mean if latency else float("inf")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    chosen = parser.parse_args().cases
    rows = [row for row in reference_rows() if row.case in chosen or not chosen]
    if unknown := set(chosen) - {row.case for row in rows}:
        parser.error(f"there is no case {min(unknown)} in {CASES}")

    print(f"{'case':28}{'role':10}{'load':>8}{'BookSim':>10}{'nocsim':>10}{'error':>9}{'limit':>7}")
    errors: dict[str, list[float]] = {}
    for row in rows:
        ours = measure(row)
        error, limit = ours / row.booksim - 1, TOLERANCE[row.role]
        errors.setdefault(row.role, []).append(abs(error))
        print(
            f"{row.case:28}{row.role:10}{row.load:8.4g}{row.booksim:10.4g}{ours:10.4g}"
            f"{error:+9.2%}{limit:7.0%}{'  OUTSIDE' if abs(error) > limit else ''}",
            flush=True,
        )
    print()
    for role, each in errors.items():
        print(f"{role}: {len(each)} rows, mean {statistics.mean(each):.2%}, worst {max(each):.2%}")
    outside = sum(error > TOLERANCE[role] for role, each in errors.items() for error in each)
    print(f"{len(rows) - outside} of {len(rows)} rows are within tolerance")
    return 1 if outside else 0


if __name__ == "__main__":
    sys.exit(main())
