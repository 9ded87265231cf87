"""The limits on what a file may declare, which are checked before any of it is read."""

import json
import math
from collections.abc import Iterable
from typing import Any

import h5py

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory

MOST_EXPANSION = 1100
"""A dataset's size, over the bytes that the file holds for it. Deflate reaches 1,032."""
SMALL_BYTES = 2**16
"""A dataset up to this size may expand by any factor."""
MOST_LEVELS = 200
"""Of the JSON in an attribute."""


def declared_bytes(dataset: h5py.Dataset) -> int:
    """The memory to read a dataset. One that declares more than its file can hold is refused."""
    shape, width = dataset.shape, dataset.dtype.itemsize
    if shape is None:
        raise InputError(f"it is damaged: {dataset.name} has no shape; remove it and run again")
    cells = math.prod(max(length, 1) for length in shape)
    if (declared := width * max(cells, math.prod(dataset.chunks or ()))) > SMALL_BYTES:
        held = dataset.file.id.get_filesize()
        held = min(held, dataset.id.get_storage_size()) if all(shape) else held
        if declared > MOST_EXPANSION * held:
            raise InputError(
                f"{dataset.name} declares {max(shape, default=1):,} rows and {declared:,} bytes, "
                f"but the file holds {held:,} for it, and the limit is {MOST_EXPANSION:,} times "
                "that; it is damaged, so remove it and run again"
            )
    return int(declared) if all(shape) else 0


def require_room(datasets: Iterable[h5py.Dataset], cell_bytes: int = 0) -> None:
    """Refuse datasets that are past a limit, or that together exceed this machine's memory.

    `cell_bytes` is what each value takes beyond its own bytes, once it is read.
    """
    needed = 0
    for dataset in datasets:
        needed += (own := declared_bytes(dataset) + cell_bytes * dataset.size)
        if own > SMALL_BYTES:
            what = f"{dataset.name} declares {max(dataset.shape, default=1):,} rows, so reading it"
            require_memory(needed, what, at_least=True)


def parsed(text: str, name: str) -> Any:
    """The value of JSON text, unless it is nested too deeply."""
    too_deep = InputError(f"its {name} is nested more deeply than the limit, {MOST_LEVELS} levels")
    try:
        value = json.loads(text)
    except RecursionError:
        raise too_deep from None
    level = [value] if text.count("[") + text.count("{") > MOST_LEVELS else []
    for _ in range(MOST_LEVELS):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        if not (level := [x for each in members for x in each if isinstance(x, dict | list)]):
            return value
    raise too_deep
