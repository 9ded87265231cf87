"""Packing states into one block of bytes on a device, and copying parts of it back."""

from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim_kernels.runtime.arrays import Array, Usage, leaves, with_arrays
from nocsim_kernels.runtime.view import PLACE, THREAD_STRIDE, table_of
from nocsim_kernels.state.network import State

ALIGNMENT = 64


def own_bytes(state: State) -> int:
    """The bytes of the arrays that each GPU thread has a copy of."""
    return sum(array.nbytes for _, array, usage in leaves(state) if Usage.BY_GPU_THREAD in usage)


class Arena:
    """Runs' states in one block on a device, with a host image. A leaf's copies are adjacent."""

    def __init__(self, states: Sequence[State], threads: int, cuda: ModuleType) -> None:
        by_run = [[*leaves(state)] for state in states]
        self._cuda, self._rows = cuda, {name: row for row, (name, *_) in enumerate(by_run[0])}
        self.usages = {name: usage for name, _, usage in by_run[0]}
        self._tables = np.array([table_of(state) for state in states])
        self._extents: dict[str, slice] = {}
        size = 0
        for name, row in self._rows.items():
            start, copies = size, threads * (Usage.BY_GPU_THREAD in self.usages[name])
            for leaf, values in zip(self._tables[:, row], by_run, strict=True):
                size = _place(leaf, values[row][1], size, copies)
            self._extents[name] = slice(start, size)
        if size > (free := cuda.device_bytes()):
            raise InputError(
                f"this needs {size / 1e9:,.1f} GB on the GPU, which has {free / 1e9:,.1f} GB free"
            )
        self._image = np.zeros(size, np.uint8)
        self._states = [
            with_arrays(x, partial(self._copied, run, threads)) for run, x in enumerate(states)
        ]
        self._on_device = cuda.to_device(self._image)
        self._tables_on_device: Any = None
        self._fresh = set(self._rows)

    def _copied(self, run: int, threads: int, name: str, array: Array, usage: Usage) -> Array:
        """Copy an array into the image. A thread's own array gains an axis of threads."""
        shape = (threads, *array.shape) if Usage.BY_GPU_THREAD in usage else array.shape
        view = np.ndarray(
            shape, array.dtype, self._image, self._tables[run, self._rows[name], PLACE]
        )
        view[0 if Usage.SAVED | Usage.BY_GPU_THREAD in usage else ...] = array
        return view

    def state(self, run: int) -> State:
        """A run's state in the host's image. Each array is as new as its last `fetch`."""
        state: State = self._states[run]
        return state

    def fetch(self, name: str) -> None:
        if self.usages.get(name) and name not in self._fresh:
            if (extent := self._extents[name]).stop > extent.start:
                self._on_device[extent].copy_to_host(self._image[extent])
            self._fresh.add(name)

    def send(self, name: str) -> None:
        """Copy an array that was fetched, and then changed, back to the device."""
        extent = self._extents[name]
        self._on_device[extent].copy_to_device(self._image[extent])

    def set_number(self, run: int, name: str, value: int) -> None:
        self._tables[run, self._rows[name], PLACE] = value
        self._tables_on_device = None

    def for_launch(self) -> tuple[Array, Array]:
        """The arena and its tables, on the device. The host's image is then out of date."""
        if self._tables_on_device is None:
            self._tables_on_device = self._cuda.to_device(
                self._tables.reshape(len(self._tables), -1)
            )
        self._fresh.clear()
        return self._on_device, self._tables_on_device


def _place(leaf: Array, value: Any, size: int, copies: int) -> int:
    """Point a leaf's row at the arena's end, and return the new size. Threads may have copies."""
    if not isinstance(value, np.ndarray):
        return size
    leaf[PLACE], leaf[THREAD_STRIDE] = size, value.nbytes if copies else 0
    return size + -(-value.nbytes * max(copies, 1) // ALIGNMENT) * ALIGNMENT


class Fetching:
    """A proxy for a state in an arena, which fetches each array from the device as it is read."""

    def __init__(self, arena: Arena, state: Any, prefix: str = "") -> None:
        self._arena, self._state, self._prefix = arena, state, prefix

    def __getattr__(self, name: str) -> Any:
        self._arena.fetch(self._prefix + name)
        value = getattr(self._state, name)
        is_part = hasattr(value, "_fields")
        return Fetching(self._arena, value, f"{self._prefix}{name}.") if is_part else value
