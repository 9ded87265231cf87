"""Packing states into one block of bytes on a card, and copying parts of it back."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from nocsim.errors import InputError
from nocsim_kernels.layout import THREADS_OWN, Array, State
from nocsim_kernels.view import PLACE, THREAD_STRIDE, leaves, table_of

ALIGNMENT = 64
COUNTED_ONCE = ("post.progress",)
"""Of the threads' own arrays, those that hold counts before the first cycle."""


def own_bytes(state: State) -> int:
    """What each of its threads needs."""
    return sum(array.nbytes for name, array in leaves(state) if name in THREADS_OWN)


class Arena:
    """The host keeps an image of it. All the runs' copies of a leaf lie together."""

    def __init__(self, states: Sequence[State], threads: int, cuda: ModuleType) -> None:
        by_run = [dict(leaves(state)) for state in states]
        self._cuda, self._rows = cuda, {name: row for row, name in enumerate(by_run[0])}
        self._tables = np.array([table_of(state) for state in states])
        self._extents: dict[str, slice] = {}
        size = 0
        for name, row in self._rows.items():
            start = size
            for leaf, values in zip(self._tables[:, row], by_run, strict=True):
                size = _place(leaf, values[name], size, threads if name in THREADS_OWN else 0)
            self._extents[name] = slice(start, size)
        if size > (free := cuda.card_bytes()):
            raise InputError(
                f"this needs {size / 1e9:,.1f} GB on the card, which has {free / 1e9:,.1f} GB free"
            )
        self._image = np.zeros(size, np.uint8)
        self._states = [self._copied(run, state, threads) for run, state in enumerate(states)]
        self._on_card = cuda.to_card(self._image)
        self._tables_on_card: Any = None
        self._fresh = set(self._rows)

    def _copied(self, run: int, value: Any, threads: int, name: str = "") -> Any:
        """The value with its arrays in the image. A thread's own gain an axis of threads."""
        if isinstance(value, tuple):
            fields = value._asdict().items()  # type: ignore[attr-defined]
            inner = (self._copied(run, v, threads, f"{name}.{k}".lstrip(".")) for k, v in fields)
            return type(value)(*inner)
        if not isinstance(value, np.ndarray):
            return value
        shape = (threads, *value.shape) if name in THREADS_OWN else value.shape
        view = np.ndarray(
            shape, value.dtype, self._image, self._tables[run, self._rows[name], PLACE]
        )
        view[0 if name in COUNTED_ONCE else ...] = value
        return view

    def state(self, run: int) -> State:
        """Its arrays are as new as their last `fetch`."""
        state: State = self._states[run]
        return state

    def fetch(self, *names: str) -> None:
        for name in (self._rows.keys() & names) - self._fresh:
            if (extent := self._extents[name]).stop > extent.start:
                self._on_card[extent].copy_to_host(self._image[extent])
            self._fresh.add(name)

    def set_number(self, run: int, name: str, value: int) -> None:
        self._tables[run, self._rows[name], PLACE] = value
        self._tables_on_card = None

    def for_launch(self) -> tuple[Array, Array]:
        """The arena and its tables, on the card. The host's image is then out of date."""
        if self._tables_on_card is None:
            self._tables_on_card = self._cuda.to_card(self._tables.reshape(len(self._tables), -1))
        self._fresh.clear()
        return self._on_card, self._tables_on_card


def _place(leaf: Array, value: Any, size: int, copies: int) -> int:
    """Point a leaf's row at the arena's end, and return the new size. Threads may have copies."""
    if not isinstance(value, np.ndarray):
        return size
    leaf[PLACE], leaf[THREAD_STRIDE] = size, value.nbytes if copies else 0
    return size + -(-value.nbytes * max(copies, 1) // ALIGNMENT) * ALIGNMENT
