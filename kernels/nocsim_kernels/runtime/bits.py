"""Sets of VCs and ports as bit masks."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nocsim_kernels.runtime.jit import kernel, signed, unsigned


def _count(instruction: str, *flags: bool) -> Callable[[int], int]:
    """Wrap one of LLVM's counts of bits, which compile for the CPU and CUDA."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], *map(ir.IntType(1), flags))

    def declare(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), generate

    count: Callable[[int], int] = intrinsic(declare)
    return count


trailing_zeros, leading_zeros = _count("cttz", True), _count("ctlz", True)
"""Their input is never 0."""
zeros_below, count_ones = _count("cttz", False), _count("ctpop")


@kernel
def first_from(mask: int, turn: int) -> int:
    """The first member of a set of VCs at or after `turn`, going round."""
    later = mask & -(1 << min(turn, 32))
    return trailing_zeros(later if later else mask)


@kernel
def without_first(mask: int) -> int:
    return signed(unsigned(mask) & unsigned(mask) - unsigned(1))
