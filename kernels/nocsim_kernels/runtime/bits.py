"""Sets of VCs and ports as bit masks."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nocsim_kernels.runtime.jit import kernel, signed, unsigned


def _count_zeros(instruction: str) -> Callable[[int], int]:
    """Wrap LLVM's count of zeros, which compiles for the CPU and CUDA. Its input is never 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], ir.Constant(ir.IntType(1), 1))

    def declare(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), generate

    count: Callable[[int], int] = intrinsic(declare)
    return count


trailing_zeros = _count_zeros("cttz")
leading_zeros = _count_zeros("ctlz")


@kernel
def first_from(mask: int, turn: int) -> int:
    """The first member of a set of VCs at or after `turn`, going round."""
    later = mask & -(1 << min(turn, 32))
    return trailing_zeros(later if later else mask)


@kernel
def without_first(mask: int) -> int:
    return signed(unsigned(mask) & unsigned(mask) - unsigned(1))


@kernel
def count_ones(mask: int) -> int:
    count = 0
    while mask:
        mask = without_first(mask)
        count += 1
    return count
