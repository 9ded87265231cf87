"""Hardware approximations of a PIFO. Each puts a packet into one of several banks.

SP-PIFO's banks are FIFOs of strict priority, and `counters` holds each one's bound. The
interleaved PIFO's banks are PIFOs that are visited in turn, and `counters` has a row for each
range of ranks: its lowest rank, its weight, and its packets by balancer and bank.
"""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.scheduling import STRICT_BANKS

LOWEST, WEIGHT, COUNTS = range(3)
HEAVY = 100
"""The weight up to which a range of ranks is never too heavy."""


@kernel
def strict_bank(bounds: Array, banks: int, rank: int) -> int:
    """The least urgent bank whose bound allows the rank. If none does, all the bounds come down."""
    for bank in range(banks - 1, -1, -1):
        if bounds[at(bank)] <= rank:
            bounds[at(bank)] = rank
            return bank
    inversion = bounds[0] - rank
    for bank in range(banks):
        bounds[at(bank)] -= inversion
    return 0


@kernel
def row_words(scheduler: Record) -> int:
    return signed(COUNTS + scheduler.balancers * scheduler.banks)


@kernel
def interleaved_bank(counters: Array, scheduler: Record, rank: int, pushes: int) -> int:
    """The bank in which this packet's balancer has put the fewest of its range.

    A last row holds only the end of the last range, which stretches to fit any rank.
    """
    width, rank_range = row_words(scheduler), 0
    end = at(scheduler.ranges * width + LOWEST)
    counters[end] = max(counters[end], rank + 1)
    while rank >= counters[at((rank_range + 1) * width + LOWEST)]:
        rank_range += 1
    counts = counters[
        at(rank_range * width + COUNTS + pushes % scheduler.balancers * scheduler.banks) :
    ]
    chosen = rank_range % scheduler.banks
    for step in range(1, scheduler.banks):
        bank = (rank_range + step) % scheduler.banks
        chosen = bank if counts[at(bank)] < counts[at(chosen)] else chosen
    counts[at(chosen)] += 1
    if (pushes + 1) % scheduler.update_every == 0:
        reweigh(counters, scheduler)
    return signed(chosen)


@kernel
def reweigh(counters: Array, scheduler: Record) -> None:
    width, total = row_words(scheduler), 0
    for first in range(0, scheduler.ranges * width, width):
        counters[at(first + WEIGHT)] >>= 1
        for group in range(first + COUNTS, first + width, scheduler.banks):
            least = counters[at(group)]
            for bank in range(group, group + scheduler.banks):
                least = min(least, counters[at(bank)])
                counters[at(first + WEIGHT)] += counters[at(bank)]
            for bank in range(group, group + scheduler.banks):
                counters[at(bank)] -= least
        total += counters[at(first + WEIGHT)]
    lightest = extreme(counters, width, scheduler.ranges, -1)
    most = counters[at(extreme(counters, width, scheduler.ranges, 1) * width + WEIGHT)]
    too_heavy = most > HEAVY and most * scheduler.ranges > 2 * total
    too_light = 2 * counters[at(lightest * width + WEIGHT)] * scheduler.ranges < total
    if too_heavy or too_light:
        merge(counters, width, scheduler.ranges, lightest)
        bisect(counters, width, scheduler.ranges, extreme(counters, width, scheduler.ranges - 1, 1))


@kernel
def extreme(counters: Array, width: int, ranges: int, sign: int) -> int:
    """The heaviest range, or the lightest if the sign is negative."""
    found = 0
    for each in range(ranges):
        if sign * counters[at(each * width + WEIGHT)] > sign * counters[at(found * width + WEIGHT)]:
            found = each
    return found


@kernel
def merge(counters: Array, width: int, ranges: int, light: int) -> None:
    """Join a range to its lighter neighbour. The rows above move down."""
    lower = max(light - 1, 0)
    if 0 < light < ranges - 1:
        above, below = (light + 1) * width + WEIGHT, (light - 1) * width + WEIGHT
        lower += counters[at(above)] < counters[at(below)]
    for word in range(lower * width + WEIGHT, (lower + 1) * width):
        counters[at(word)] += counters[at(word + width)]
    for word in range((lower + 1) * width, ranges * width):
        counters[at(word)] = counters[at(word + width)]


@kernel
def bisect(counters: Array, width: int, ranges: int, heavy: int) -> None:
    """Split a range in the middle, into the row that a merge has freed."""
    for word in range((ranges + 1) * width - 1, (heavy + 1) * width - 1, -1):
        counters[at(word)] = counters[at(word - width)]
    lower, upper = heavy * width, (heavy + 1) * width
    counters[at(upper + LOWEST)] = (
        counters[at(lower + LOWEST)] + counters[at(upper + width + LOWEST)] >> 1
    )
    counters[at(lower + WEIGHT)] = counters[at(upper + WEIGHT)] = counters[at(lower + WEIGHT)] >> 1
    for word in range(upper + COUNTS, upper + width):
        counters[at(word)] = 0


@kernel
def choose_bank(counters: Array, scheduler: Record, rank: int, pushes: int) -> int:
    if scheduler.structure == STRICT_BANKS:
        return strict_bank(counters, scheduler.banks, rank)
    return interleaved_bank(counters, scheduler, rank, pushes)
