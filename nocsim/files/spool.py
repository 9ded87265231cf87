"""Columns that grow on disk, so that a long run needs no more memory than a short one."""

import mmap
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from nocsim.base.errors import InputError

PIECE_BYTES = 2**22
MAP_FROM_BYTES = 2**20


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"telemetry cannot be written to {tempfile.gettempdir()}: {error.strerror}; "
            "make room there, or name another folder in TMPDIR"
        ) from None


class Spool:
    """Columns in nameless temporary files, which vanish with the last array mapped from them."""

    def __init__(self, empty: Mapping[str, NDArray[Any]]) -> None:
        self._empty = dict(empty)
        with _on_disk():
            self._files: dict[str, IO[bytes]] = {name: tempfile.TemporaryFile() for name in empty}  # noqa: SIM115
        self.rows = 0

    def append(self, columns: Mapping[str, NDArray[Any]]) -> None:
        with _on_disk():
            for name, file in self._files.items():
                for piece in in_pieces(columns[name]):
                    file.write(piece.astype(self._empty[name].dtype).tobytes())
        self.rows += len(next(iter(columns.values())))

    def columns(self) -> dict[str, NDArray[Any]]:
        with _on_disk():
            for file in self._files.values():
                file.flush()
            return {
                name: mapped(self._files[name], 0, (self.rows, *empty.shape[1:]), empty.dtype)
                for name, empty in self._empty.items()
            }

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):  # what is left in its buffer is of no use
                file.close()


def mapped(file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Map an array from a file. A small one is copied, since a mapped one keeps its file open."""
    if 0 in shape:
        return np.zeros(shape, dtype)
    place = file.tell()
    values = np.memmap(file, dtype, "r", offset, shape)
    file.seek(place)
    return values if values.nbytes >= MAP_FROM_BYTES else np.array(values)


def in_pieces(values: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yield an array's rows in runs. The pages of a mapped array are given back after each."""
    rows = max(PIECE_BYTES * len(values) // max(values.nbytes, 1), 1)
    for first in range(0, len(values), rows):
        yield values[first : first + rows]
        if isinstance(values.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            values.base.madvise(mmap.MADV_DONTNEED)
