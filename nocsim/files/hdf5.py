"""Opening an HDF5 file that may also be open elsewhere."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import h5py

from nocsim.base.errors import InputError
from nocsim.files.inputs import PathLike


@contextmanager
def reading(path: PathLike) -> Iterator[h5py.File]:
    """Open an HDF5 file to read. If that fails while it is open for writing, say so."""
    try:
        with _open(path) as file:
            yield file
    except Exception:
        if _has_writer(path):
            raise InputError("it is open for writing, as in h5py; close it there first") from None
        raise


def _open(path: PathLike) -> h5py.File:
    """Open with no lock, unless this process has the file open: HDF5 then demands the same lock."""
    for locking in (False, "best-effort", True):
        with suppress(OSError):
            return h5py.File(path, "r", locking=locking)
    return h5py.File(path, "r", locking=False)  # for its error, which is not about locks


def _has_writer(path: PathLike) -> bool:
    """Whether a file is open for writing, in this process (its mode) or another (its lock)."""
    try:
        with h5py.File(path, "r", locking="best-effort") as file:
            return bool(file.mode == "r+")
    except Exception as error:
        return isinstance(error, BlockingIOError)
