"""Choosing a run's lengths from what it has measured, to reach `run.precision`.

At the end of its window a run may extend that by a whole factor, so that its batches merge. It
starts again only for other lengths, such as a longer warm-up, as what it has counted does not fit
those.
"""

import math
from dataclasses import replace

import numpy as np

from nocsim.results import Result
from nocsim.results.latency import Batches
from nocsim.results.tables import ClassTable, RoundTripTable
from nocsim.results.verdict import FEWEST_PACKETS, PRECISION
from nocsim.scenario import Run

MARGIN = 1.3
"""The factor on the window that the interval predicts, as that is an estimate too."""
LEEWAY = 1.02
"""The factor by which the interval may yet widen, as the window's last packets arrive."""
BLIND_GROWTH = 3
"""The growth that a window is taken to need while it has no interval."""
MOST_GROWTH = 30
WARMUP_LATENCIES = 3


def extended_run(run: Run, classes: ClassTable, trips: RoundTripTable) -> Run | None:
    """At the end of a window, a multiple of it to go on to. None if it is time to drain."""
    batches = Batches.of(classes, slice(None), run.measure_cycles)
    is_steady = (
        batches.packets.sum() >= FEWEST_PACKETS
        and batches.ci95() is not None
        and abs(batches.drift()) <= PRECISION * batches.mean
    )
    longer = _next_lengths(run, batches, trips, is_steady, LEEWAY)
    if not longer or longer.measure_cycles % run.measure_cycles:
        return None
    return longer if longer.warmup_cycles == run.warmup_cycles else None


def longer_run(result: Result) -> Run | None:
    """The lengths with which to start again, or None if these will do, or no others would."""
    run, tables = result.scenario.run, result.tables
    if not run.precision or result.status not in ("converged", "inconclusive"):
        return None
    batches = Batches.of(tables.classes, slice(None), run.measure_cycles)
    return _next_lengths(run, batches, tables.round_trips, result.status == "converged", 1)


def _next_lengths(
    run: Run, batches: Batches, trips: RoundTripTable, is_steady: bool, leeway: float
) -> Run | None:
    assert run.precision
    if (ci95 := batches.ci95()) is None:
        return _lengthened(run, BLIND_GROWTH)
    warmup = run.warmup_cycles + math.ceil(unsettled_batches(batches) * batches.cycles)
    settling = max(batches.mean, trips.cycles_sum.sum() / max(trips.histogram.sum(), 1))
    if run.warmup_cycles < WARMUP_LATENCIES * settling:
        warmup = max(warmup, math.ceil((WARMUP_LATENCIES + 1) * settling))
    if (warmup := min(warmup, run.most_cycles // 2)) > run.warmup_cycles:
        # The start has spoilt the interval, so that says little.
        cycles = min(math.ceil(1.5 * run.measure_cycles), run.most_cycles - warmup)
        if warmup + cycles > run.window()[1]:
            return run.replace(warmup_cycles=warmup, measure_cycles=cycles)
    excess = leeway * ci95 / batches.mean / run.precision
    return None if excess <= 1 and is_steady else _lengthened(run, max(excess, 1) ** 2)


def _lengthened(run: Run, needed: float) -> Run | None:
    """A window that is longer by the factor needed, within `most_cycles`.

    Where not even twice the window fits, it is worth starting again only if the rest would do.
    """
    cycles, room = run.measure_cycles, run.most_cycles - run.warmup_cycles
    if (growth := min(math.ceil(MARGIN * needed), MOST_GROWTH, room // cycles)) > 1:
        return run.replace(measure_cycles=growth * cycles)
    return run.replace(measure_cycles=room) if needed * cycles < room else None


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
