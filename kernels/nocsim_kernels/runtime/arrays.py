"""How the state declares its arrays.

The annotation of a field says who writes the array and what it is worth keeping for. Threads'
copies, checkpoints, a device's copies and the sums of statistics all follow from that.
"""

from collections.abc import Callable, Iterator
from enum import Flag, auto
from functools import cache
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

CACHE_LINE_BYTES = 128


class Usage(Flag):
    SAVED = auto()
    """The array is saved in a checkpoint."""
    BY_CPU_THREAD = auto()
    BY_GPU_THREAD = auto()


Array = NDArray[Any]
"""A state array that no kernel writes."""
Changing = Annotated[Array, Usage.SAVED]
"""An array that all threads share, in which each entry has one writer."""
Scratch = Annotated[Array, Usage.BY_CPU_THREAD | Usage.BY_GPU_THREAD]
"""An array of which each thread has a copy, which holds nothing from one step to the next."""
Counts = Annotated[Array, Usage.SAVED | Usage.BY_CPU_THREAD | Usage.BY_GPU_THREAD]
"""Counters with a copy for each thread. Copies are summed; of a `_max`, the greatest is kept."""
SharedCounts = Annotated[Array, Usage.SAVED | Usage.BY_CPU_THREAD]
"""Counts that are too large to copy for each thread of a GPU, which write with `machine.add`."""
Log = Annotated[Array, Usage.BY_CPU_THREAD]
"""A log, shared like SharedCounts, which Python empties before each checkpoint."""
Record = Any


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def aligned_zeros(shape: Any, dtype: Any) -> Array:
    """Zeros on cache lines of their own. They take no memory until they are written."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    block = np.zeros(size + 2 * CACHE_LINE_BYTES, np.uint8)
    aligned: Array = block[-block.ctypes.data % CACHE_LINE_BYTES :][:size].view(dtype)
    return aligned.reshape(shape)


class Functions(dict[int, Callable[..., Any]]):
    """A field of a state: the kernels, by number, among which `jit.dispatch` chooses.

    They are compiled in, so a state that has others is another variant.
    """

    def __repr__(self) -> str:
        return repr({number: each.__qualname__ for number, each in self.items()})


class Constant(int):
    """A number of a state that is compiled in, so a state that has another is another variant."""


class PythonOnly(list[Any]):
    """A field of a state that kernels do not see."""


@cache
def _usage(kind: type, field: str) -> Usage:
    usage: Usage = getattr(kind.__annotations__.get(field), "__metadata__", [Usage(0)])[0]
    return usage


def leaves(state: Any, prefix: str = "") -> Iterator[tuple[str, Any, Usage]]:
    """The arrays and numbers of a named tuple and of those within it, each with a dotted name."""
    for name, value in state._asdict().items():
        if isinstance(value, tuple):
            yield from leaves(value, f"{prefix}{name}.")
        elif value is not None and not isinstance(value, (Functions, PythonOnly)):
            yield prefix + name, value, _usage(type(state), name)  # type: ignore[arg-type]


def with_arrays(state: Any, change: Callable[[str, Array, Usage], Array], prefix: str = "") -> Any:
    """A copy of a state in which each array is replaced by `change(name, array, usage)`."""

    def changed(name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return change(prefix + name, value, _usage(type(state), name))  # type: ignore[arg-type]
        return with_arrays(value, change, f"{prefix}{name}.") if isinstance(value, tuple) else value

    return state._make(map(changed, state._fields, state))
