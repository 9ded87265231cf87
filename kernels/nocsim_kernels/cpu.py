"""The CPU driver: each thread goes round its own tiles, a lookahead at each visit."""

import sys
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nocsim_kernels.jit import at, entry_point, kernel
from nocsim_kernels.layout import Array, State, record
from nocsim_kernels.router import step

PROGRESS_WORDS = 16
"""Each tile's progress has a row of this length, to keep it on a cache line of its own."""
SPINS_BEFORE_YIELD = 2000

VISIT = record(tile="i4", cycle="i4", first_awaited="i4", stop_awaited="i4")


class Tour(NamedTuple):
    """The order in which a thread takes its tiles through some cycles."""

    cycles: int
    settling_cycles: int  # the longest that a credit takes; NEVER where there are other threads
    visit: Array
    awaited: Array  # neighbouring tiles of other threads
    progress: Array  # by tile, shared: the cycle that it has reached


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [builder.mul(arguments[1], arguments[1].type(PROGRESS_WORDS))])


@intrinsic  # type: ignore[untyped-decorator]
def publish(typing_context: Any, progress: Any, tile: Any, cycle: Any) -> Any:
    """Record a tile's progress, after all that it has written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _row(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], row, "release", 8)

    return types.void(progress, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def observe(typing_context: Any, progress: Any, tile: Any) -> Any:
    """Read a tile's progress, before anything that it has written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_row(context, builder, signature, arguments), "acquire", 8)

    return types.int64(progress, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def yield_core(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        declaration = ir.FunctionType(ir.IntType(32), [])
        return builder.call(cgutils.get_or_insert_function(builder.module, declaration, name), [])

    return types.int32(), generate


@kernel
def wait_for(progress: Array, tile: int, cycle: int) -> None:
    """Waits are too frequent to sleep through."""
    spins = 0
    while observe(progress, tile) < cycle:
        spins += 1
        if spins > SPINS_BEFORE_YIELD:
            yield_core()


@kernel
def go_round(s: State, tour: Tour, start: int, stop: int) -> None:
    for visit in tour.visit:
        first = start + visit.cycle
        if first < stop:
            for index in range(visit.first_awaited, visit.stop_awaited):
                wait_for(tour.progress, tour.awaited[at(index)], first)
            last = min(first + s.lookahead, stop)
            for now in range(first, last):
                step(s, s.tile[at(visit.tile)], now)
            publish(tour.progress, visit.tile, last)


@kernel
def flits_so_far(s: State) -> tuple[int, int]:
    injected = delivered = 0
    for tally in s.tally:
        injected, delivered = injected + tally.flits_injected, delivered + tally.flits_delivered
    return injected, delivered


@kernel
def next_due(s: State, stop: int) -> int:
    for endpoint in range(len(s.endpoint)):
        stop = min(stop, s.due[at(endpoint)])
    return stop


@entry_point
def run_tiles(s: State, tour: Tour, start: int, stop: int) -> None:
    """Step a thread's tiles from cycle `start` up to `stop`, as all other threads do theirs.

    Once the network is empty and its last credit is home, a lone thread skips to the next packet.
    """
    now, empty_since, delivered_then = start, start, -1
    while now < stop:
        go_round(s, tour, now, stop)
        now += tour.cycles
        injected, delivered = flits_so_far(s)
        if injected != delivered_then:
            empty_since, delivered_then = now, delivered
        if injected == delivered and now - empty_since >= tour.settling_cycles:
            now = max(now, next_due(s, stop))
