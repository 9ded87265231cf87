"""A sweep's points as a flat table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from nocsim.experiments.sweeps.curve import Curve, run_of

COLUMNS = {
    "curve": ("curve", "its row among the curves"),
    "load": ("flits/node/cycle", "as asked for"),
    "seed": ("seed", "of the run"),
    "status": ("text", "the run's verdict, or failed"),
    "offered_load": ("flits/node/cycle", "as measured"),
    "accepted_load": ("flits/node/cycle", "in the window"),
    "latency_mean": ("cycles", "from a packet's creation to its tail's arrival"),
    "latency_ci95": ("cycles", "half the width of the mean's 95% interval, from this run alone"),
    "latency_p50": ("cycles", "the median"),
    "latency_p99": ("cycles", "the 99th percentile"),
    "latency_max": ("cycles", "the longest"),
    "round_trip_mean": ("cycles", "from a request's creation until its reply is complete"),
    "round_trip_p50": ("cycles", "the median"),
    "round_trip_p99": ("cycles", "the 99th percentile"),
    "round_trip_max": ("cycles", "the longest"),
    "hops_mean": ("hops", "links between routers that a measured packet crossed"),
    "completion_cycles": ("cycles", "when the finite workloads ended"),
    "reason": ("text", "why it has its status"),
    "digest": ("text", "of the run's statistics; empty if it failed"),
}
"""Each with its unit and its meaning."""


def rows(curves: Sequence[Curve]) -> Iterator[dict[str, Any]]:
    """A figure that a point lacks is NaN, as are its times if its load is past saturation."""
    for number, curve in enumerate(curves):
        steady = {level.load for level in curve.levels if not level.past_saturation}
        for point in curve.points:
            result, figures = run_of(point), {"load": point.load}
            for name in ("latency", "round_trip"):
                if point.load in steady and (times := getattr(result, name, None)):
                    figures |= {f"{name}_{key}": value for key, value in times.to_dict().items()}
            for key in ("offered_load", "accepted_load", "hops_mean", "completion_cycles"):
                figures[key] = getattr(result, key, None)
            yield {key: or_nan(figures.get(key)) for key in COLUMNS} | {
                "curve": number,
                "seed": point.seed,
                "status": point.status,
                "reason": point.reason,
                "digest": result.digest if result else "",
            }


def or_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)
