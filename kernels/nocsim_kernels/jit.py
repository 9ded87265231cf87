"""The two decorators that own Numba's options."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

at = np.uint64
"""Marks an index as unsigned, which spares Numba's test for a negative one."""
signed = cast(Callable[[Any], int], np.int64)
"""Unsigned fields stay unsigned in Numba, and a variable given both kinds becomes a float."""
unsigned = np.uint64
"""For arithmetic that wraps: LLVM takes it that signed arithmetic never overflows."""

# Kernels neither allocate nor raise, so they need no reference counts and no checks on division.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """A function that only other kernels call, on the CPU or on a GPU. It is always inlined."""
    register_jitable(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return function


def entry_point(function: Function) -> Any:
    """A kernel that Python calls. Its machine code is kept on disk where that is possible.

    Numba's cache notices only changes to the function's own file, and not its own bounds checks.
    It names its files after the function, so the name is made to carry both.
    """
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    function.__qualname__ += f"_{digest.hexdigest()[:16]}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled.enable_caching()
    return compiled
