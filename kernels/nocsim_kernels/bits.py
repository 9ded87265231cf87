"""Sets of VCs and ports as bit masks."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nocsim_kernels.jit import kernel, signed, unsigned


def _count_zeros(instruction: str) -> Callable[[int], int]:
    """LLVM's own instruction, which compiles for the CPU and for CUDA. Its input is never 0."""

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
def nonzero_bytes(word: int) -> int:
    """One bit for each byte of the word that is not 0. No byte may exceed 127."""
    flags = unsigned(word) + unsigned(0x7F7F7F7F7F7F7F7F) & unsigned(0x8080808080808080)
    return signed(flags * unsigned(0x0002040810204081) >> unsigned(56))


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
