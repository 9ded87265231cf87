"""Whether a run saturated, and whether its mean latency can be trusted."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from nocsim.results.latency import Batches
from nocsim.results.tables import Column, SeriesTable
from nocsim.workload import Traffic

Status = Literal["converged", "inconclusive", "saturated", "deadlocked", "interrupted"]

SHORTFALL = 0.02
"""Traffic is saturated when more than this share of it is not accepted."""
PRECISION = 0.02
FEWEST_PACKETS = 30


def saturated_classes(
    series: SeriesTable,
    traffic: Sequence[Traffic],
    sources: Column,
    window: tuple[int, int],
    fill_cycles: int,
) -> tuple[bool, ...]:
    """Which classes pile up without end.

    The evidence is the window, or the second half of the run if that is longer. An empty network
    takes up to `fill_cycles` to fill, and until then only the sources' queues count.
    """
    start, stop = min(window[0], window[1] // 2), window[1]
    pairs = zip(traffic, sources, strict=True)
    usual_queue = np.array([count * _burst_flits(each) for each, count in pairs])

    def piles_up(classes: slice) -> bool:
        created = series.created[:, classes].sum(axis=1)
        for passed, since in ((series.injected, start), (series.delivered, fill_cycles)):
            span = (series.cycle >= max(start, since)) & (series.cycle <= stop)
            pile = (created - passed[:, classes].sum(axis=1))[span]
            usual = usual_queue[classes].sum()
            if _grows(pile, created[span], series.cycle[span]) and pile[-1] > usual:
                return True
        return False

    verdicts = [piles_up(slice(index, index + 1)) for index in range(len(traffic))]
    if not any(verdicts) and piles_up(slice(None)):
        return (True,) * len(traffic)
    return tuple(verdicts)


def _burst_flits(traffic: Traffic) -> float:
    """What one source may have queued without being behind: a packet, or a burst."""
    burst_packets = traffic.bursts.on_cycles * traffic.packet_chance if traffic.bursts else 0
    return traffic.packet_flits * (1 + burst_packets)


def _grows(pile: Column, created: Column, cycles: Column) -> bool:
    """Whether the pile takes more than its share of what is created, beyond its ups and downs."""
    if len(pile) < 5:
        return False
    growth, lengths = pile[-1] - pile[0], np.diff(cycles)
    surprises = np.diff(pile) - growth * lengths / lengths.sum()
    noise = math.sqrt(surprises @ surprises)
    return bool(growth > SHORTFALL * (created[-1] - created[0]) and growth > 2 * noise)


def judge_latency(batches: Batches, created_packets: int, warmup_cycles: int) -> tuple[Status, str]:
    """The verdict on a run that did not saturate, and the reason in words."""
    doubt = _doubt(batches, created_packets, warmup_cycles)
    if doubt:
        return "inconclusive", doubt
    return "converged", f"the mean latency is steady, and known within {PRECISION:.0%}"


def _doubt(batches: Batches, created: int, warmup_cycles: int) -> str | None:
    longer = "raise run.measure_cycles"
    arrived = int(batches.packets.sum())
    if arrived < (1 - SHORTFALL) * created:
        return f"only {arrived:,} of the window's {created:,} packets had arrived at the end"
    if arrived < FEWEST_PACKETS or (ci95 := batches.ci95()) is None:
        return f"the window held too few packets to judge by ({arrived:,}); {longer}"
    if warmup_cycles < batches.mean:
        return (
            f"the warm-up of {warmup_cycles:,} cycles is shorter than the latency of "
            f"{batches.mean:,.0f}; raise run.warmup_cycles"
        )
    if abs(drift := batches.drift() / batches.mean) > PRECISION:
        return (
            f"latency drifts by {drift:+.0%} across the window; "
            "raise run.warmup_cycles, or lower the load if it is close to saturation"
        )
    if ci95 > PRECISION * batches.mean:
        return f"the mean latency is known only within {ci95 / batches.mean:.1%}; {longer}"
    return None
