"""Choosing a run's lengths from a shorter attempt, to reach `run.precision`."""

import math
from dataclasses import replace

import numpy as np

from nocsim.results import Result
from nocsim.results.latency import Batches
from nocsim.results.verdict import PRECISION
from nocsim.scenario import Run

MARGIN = 1.3
"""The factor on the window that the interval predicts, as that is an estimate too."""
MOST_GROWTH = 30
WARMUP_LATENCIES = 3


def longer_run(result: Result) -> Run | None:
    """The lengths to try next, or None if these will do, or no others would."""
    run, latency = result.scenario.run, result.latency
    if not run.precision or result.status not in ("converged", "inconclusive"):
        return None
    warmup, growth = run.warmup_cycles, 4.0
    if latency and latency.ci95 is not None:
        batches = Batches.of(result.tables.classes, slice(None), run.measure_cycles)
        warmup += math.ceil(unsettled_batches(batches) * batches.cycles)
        settling = (result.round_trip or latency).mean
        if run.warmup_cycles < WARMUP_LATENCIES * settling:
            warmup = max(warmup, math.ceil((WARMUP_LATENCIES + 1) * settling))
        excess = latency.ci95 / latency.mean / run.precision
        if warmup > run.warmup_cycles:  # the start has spoilt the interval, so it says little
            growth = 1.5
        elif excess <= 1 and result.status == "converged":
            return None
        else:
            growth = min(max(MARGIN * excess**2, 1.5), MOST_GROWTH)
    warmup = max(min(warmup, run.most_cycles // 2), run.warmup_cycles)
    cycles = min(math.ceil(growth * run.measure_cycles), run.most_cycles - warmup)
    if warmup + cycles <= run.warmup_cycles + run.measure_cycles:
        return None
    return run.replace(warmup_cycles=warmup, measure_cycles=cycles)


def unsettled_batches(batches: Batches) -> int:
    """The number of first batches to drop as warm-up, by the marginal standard error rule.

    Noise alone would often drop a few, so the gain has to be a third of the variance.
    """
    errors = batches.errors
    variances = [
        errors[first:].var() / len(errors[first:]) for first in range(len(errors) // 2 + 1)
    ]
    best = int(np.argmin(variances))
    return best if variances[best] < 2 / 3 * variances[0] else 0


def after(earlier: Result, later: Result) -> Result:
    """The later of two attempts, unless it was interrupted before the end of its window."""
    seconds = earlier.simulation_seconds + later.simulation_seconds
    if later.status == "interrupted" and later.cycles < later.scenario.run.window()[1]:
        reason = "stopped in a longer try; the figures are those of the try before"
        return replace(earlier, status="interrupted", reason=reason, simulation_seconds=seconds)
    return replace(later, simulation_seconds=seconds)


def judged(result: Result) -> Result:
    """The last attempt's result, made inconclusive unless it has the precision asked for."""
    run, latency = result.scenario.run, result.latency
    if not (run.precision and result.status == "converged" and latency and latency.ci95):
        return result
    reached = latency.ci95 / latency.mean
    reason = result.reason.replace(f"{PRECISION:.0%}", f"{100 * reached:.2g}%", 1)
    if reached <= run.precision:
        return replace(result, reason=reason)
    reason += "; for run.precision, raise run.most_cycles"
    return replace(result, status="inconclusive", reason=reason)
