"""Choosing loads, a round at a time, to find the knee of a curve and to draw it well."""

import math
from collections.abc import Iterable
from itertools import pairwise

from nocsim.experiments.sweeps.curve import Curve

FIRST_SHARES = (0.25, 0.5, 0.75, 1.04)
"""Of the throughput bound. The last leaves over 2% of the load unaccepted."""
LATER_ROUNDS = ((3, 1), (2, 2), (2, 0))
"""How many loads narrow the bracket round the knee, and how many fill the curve below it."""
MOST_LOADS = len(FIRST_SHARES) + sum(map(sum, LATER_ROUNDS))
HEADROOM = 1.05
FAR_BELOW_SHARES = (0.5, 0.8, 1.0, 1.3)
"""Of the likely limit: the second round, if the whole of the first saturated."""
OVERLOAD_SHARE = 4
"""Of the bound: where requests that pause show their round trip with all of them open."""
LOWEST_SHARE = 0.1
"""Of the saturation load: where a curve begins."""


def next_loads(curve: Curve, rounds_done: int, most_load: float) -> list[float]:
    """The next round's loads. They depend on whole rounds, never on the order in which runs end."""
    if not rounds_done:
        bound = min(curve.throughput_bound or most_load, most_load)
        return _tidy((share * bound for share in FIRST_SHARES), curve, most_load)
    if rounds_done > len(LATER_ROUNDS) or not curve.levels:
        return []
    narrowing, filling = LATER_ROUNDS[rounds_done - 1]
    low, high = curve.bracket
    likely = _likely_limit(curve, high) if high and rounds_done == 1 else 0
    if not high:
        loads = [curve.levels[-1].load * (1 + 0.1 * 3**k) for k in range(narrowing)]
    elif low:
        top = likely if 1.02 * low < likely < high else high
        loads = [low + (top - low) * (k + 1) / (narrowing + 1) for k in range(narrowing)]
    elif 0 < likely < high:
        loads = [share * likely for share in FAR_BELOW_SHARES]
    else:
        loads = [high / 2.5 ** (k + 1) for k in range(narrowing + filling)]
    if curve.pauses_requests and low and high and rounds_done == 2:
        loads.append(OVERLOAD_SHARE * (curve.throughput_bound or most_load))
        filling -= 1
    return _tidy(loads + (_fill(curve, low, filling) if low else []), curve, most_load)


def _likely_limit(curve: Curve, overload: float) -> float:
    """A network seldom carries much more than it accepts at overload. Some do, so it is a guess."""
    return HEADROOM * next(each.accepted_load for each in curve.levels if each.load == overload)


def _fill(curve: Curve, knee: float, count: int) -> list[float]:
    """Halve the widest gaps, on a scale that stretches towards the knee, where the curve bends."""
    places = [math.sqrt(1 - each.load / knee) for each in curve.levels if each.load <= knee]
    known, lowest = len(places), math.sqrt(1 - LOWEST_SHARE)
    for _ in range(count):
        if max(places) < math.sqrt(1 - 1.5 * LOWEST_SHARE):
            places.append(lowest)
        else:
            near, far = max(pairwise(sorted(places)), key=lambda gap: gap[1] - gap[0])
            places.append((near + far) / 2)
    return [knee * (1 - place**2) for place in places[known:]]


def _tidy(loads: Iterable[float], curve: Curve, most_load: float) -> list[float]:
    """Round loads for typing, cap them at what a source can offer, and drop those already tried."""
    rounded = {min(float(f"{load:.3g}"), most_load) for load in loads}
    return sorted(rounded - {point.load for point in curve.points})
