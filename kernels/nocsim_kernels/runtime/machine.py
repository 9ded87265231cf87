"""The few operations that are done differently on each kind of processor.

These are the CPU's. `cuda.py` has their twins.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.jit import at, cpu_kernel

SCAN = 64
"""The most entries that a scan reads. Its array has as many to spare at the end."""


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(data, [arguments[1]])


def _vector_comparison(operator: str) -> Callable[[Array, int, int], int]:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(signature.args[0].dtype), SCAN)
        address = _address(context, builder, signature, arguments)
        entries = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
        bound = builder.insert_element(vector(None), arguments[2], ir.IntType(32)(0))
        bounds = builder.shuffle_vector(bound, bound, ir.VectorType(ir.IntType(32), SCAN)(None))
        return builder.bitcast(builder.icmp_signed(operator, entries, bounds), ir.IntType(SCAN))

    def declare(typing_context: Any, array: Any, first: Any, bound: Any) -> Any:
        return types.int64(array, types.int64, array.dtype), generate

    compare: Callable[[Array, int, int], int] = intrinsic(declare)
    return compare


_differing, _at_most = _vector_comparison("!="), _vector_comparison("<=")


@cpu_kernel
def scan_nonzero(array: Array, first: int, count: int) -> int:
    """A mask of the nonzero entries among `count` from `first`, or among SCAN if that is fewer."""
    return _differing(array, first, 0) & ~(-2 << min(count, SCAN) - 1)


@cpu_kernel
def scan_at_most(array: Array, first: int, count: int, bound: int) -> int:
    return _at_most(array, first, bound) & ~(-2 << min(count, SCAN) - 1)


def emit_prefetch(builder: Any, address: Any) -> None:
    word, pointer = ir.IntType(32), cgutils.voidptr_t
    kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_reading, nearest_cache, data = word(0), word(3), word(1)
    builder.call(function, [builder.bitcast(address, pointer), for_reading, nearest_cache, data])


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_prefetch(builder, _address(context, builder, signature, arguments))

    return types.void(array, types.int64), generate


@cpu_kernel
def prefetch(array: Array, index: int) -> None:
    """Begin to fetch an entry that a later stage needs. The index may be out of bounds."""
    _prefetch(array, index)


@cpu_kernel
def add(counters: Array, index: int, amount: int) -> int:
    """Add to a counter, which on a GPU many threads share. Return its earlier value."""
    before: int = counters[at(index)]
    counters[at(index)] = before + amount
    return before


@intrinsic  # type: ignore[untyped-decorator]
def _increment(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, ir.IntType(64)(1), "monotonic")

    return types.int64(array, types.int64), generate


@cpu_kernel
def claim(counters: Array, index: int) -> int:
    """Atomically claim the next place in a log that all threads write to, in any order."""
    place: int = _increment(counters, index)
    return place


@cpu_kernel
def keep_most(counters: Array, index: int, value: int) -> None:
    counters[at(index)] = max(counters[at(index)], value)
