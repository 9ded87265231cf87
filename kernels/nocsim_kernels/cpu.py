"""The CPU driver: each thread steps its own tiles, and all meet after every lookahead."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nocsim_kernels.jit import at, entry_point, kernel
from nocsim_kernels.layout import Array, State
from nocsim_kernels.router import step

PROGRESS_WORDS = 16
"""Each thread's progress has a row of this length, to keep it on a cache line of its own."""
SPINS_BEFORE_YIELD = 2000


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [builder.mul(arguments[1], arguments[1].type(PROGRESS_WORDS))])


@intrinsic  # type: ignore[untyped-decorator]
def publish(typing_context: Any, progress: Any, thread: Any, cycle: Any) -> Any:
    """Record a thread's progress, after all that it has written."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        row = _row(context, builder, signature, arguments)
        builder.store_atomic(arguments[2], row, "release", 8)

    return types.void(progress, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def observe(typing_context: Any, progress: Any, thread: Any) -> Any:
    """Read a thread's progress, before anything that it has written."""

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
def meet(progress: Array, thread: int, cycle: int) -> None:
    """Wait until every thread has reached `cycle`. Meetings are too frequent to sleep through."""
    publish(progress, thread, cycle)
    for other in range(len(progress)):
        spins = 0
        while observe(progress, other) < cycle:
            spins += 1
            if spins > SPINS_BEFORE_YIELD:
                yield_core()


@entry_point
def run_tiles(s: State, tiles: Array, progress: Array, thread: int, start: int, stop: int) -> None:
    """Step `tiles` from cycle `start` up to `stop`. Every thread must be called with the same."""
    for first in range(start, stop, s.lookahead):
        last = min(first + s.lookahead, stop)
        for index in range(len(tiles)):
            for now in range(first, last):
                step(s, s.tile[at(tiles[at(index)])], now)
        meet(progress, thread, last)
