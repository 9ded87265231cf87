"""The two guards of an HDF5 file against damage.

The seal is a CRC-32 of its bytes, which follows them. It is checked before HDF5 reads any
string, as a damaged one can hang that library. HDF5 ignores the seal, and cuts it off a file that
it has opened for writing. Such a file still has the checksums of its datasets and attributes, which
go by name, so that a user may add to it or repack it.
"""

import json
import os
import zlib
from collections.abc import Container, Iterator, Mapping
from io import FileIO
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5g, h5o

from nocsim.base.errors import InputError
from nocsim.files import PathLike, write_all
from nocsim.files.spool import PIECE_BYTES, ROWS_AT_ONCE, pieces
from nocsim.results.limits import parsed, require_room

ATTRIBUTE = "checksums"
SEAL_MARK, SEAL_BYTES = b"nocsim-crc32", 16
SUPERBLOCK_BYTES = 48
"""The seal leaves these out. They have HDF5's own checksum, and change while a writer is there."""


def add_seal(file: FileIO) -> None:
    write_all(file, _seal(file, file.seek(0, os.SEEK_END)))


def verify_seal(path: PathLike) -> bool:
    """Refuse a file whose seal does not match. Return False if it has none."""
    with FileIO(path) as file:
        size = file.seek(max(file.seek(0, os.SEEK_END) - SEAL_BYTES, 0))
        if not (found := file.read(SEAL_BYTES)).startswith(SEAL_MARK):
            return False
        if found != _seal(file, size):
            raise _damaged("its content")
    return True


def add_checksums(file: h5py.File, known: Mapping[str, int], groups: Container[str]) -> None:
    """The `groups`, all of whose checksums are `known` by path, are not read back."""
    file.attrs[ATTRIBUTE] = json.dumps({**known, **dict(_checksums(file["/"].id, "/", groups))})


def verify_checksums(file: h5py.File) -> None:
    """Refuse a file whose checksums do not match. A file of release 0.1.0 has none."""
    for name, expected in dict(parsed(file.attrs.get(ATTRIBUTE, "{}"), ATTRIBUTE)).items():
        path, _, key = name.partition("@")
        stored = file[path].attrs[key] if key else file[path]
        if not key and stored.id.get_offset() is None:  # or else its bytes are all there
            require_room([stored])
        if checksum_of(stored) != expected:
            raise _damaged(name)


def _damaged(part: str) -> InputError:
    return InputError(f"it is damaged: {part} does not match its checksum; remove it and run again")


def _seal(file: FileIO, size: int) -> bytes:
    """The seal of a file's first `size` bytes."""
    file.seek(min(SUPERBLOCK_BYTES, size))
    checksum = 0
    while piece := file.read(min(size - file.tell(), PIECE_BYTES)):
        checksum = zlib.crc32(piece, checksum)
    return SEAL_MARK + checksum.to_bytes(4, "little")


def _checksums(group: h5g.GroupID, path: str, known: Container[str]) -> Iterator[tuple[str, int]]:
    """The checksum of each dataset by its path, and of each attribute of a group as PATH@KEY."""
    for key, value in h5py.Group(group).attrs.items() if h5a.get_num_attrs(group) else ():
        yield f"{path}@{key}", checksum_of(value)
    names: list[bytes] = []
    group.links.iterate(names.append)
    for name in names:
        if (place := path + name.decode()) in known:
            continue
        if isinstance(member := h5o.open(group, name), h5g.GroupID):
            yield from _checksums(member, f"{place}/", known)
        else:
            yield place, checksum_of(h5py.Dataset(member))


def checksum_of(stored: Any) -> int:
    """The CRC-32 of its type, shape and values, which are read piece by piece."""
    if isinstance(stored, str):
        return zlib.crc32(stored.encode(errors="surrogateescape"))
    shape, dtype = stored.shape, stored.dtype
    checksum = zlib.crc32(f"{dtype.str}{shape}".encode())
    rows = shape[0] if shape else 1
    step = max(PIECE_BYTES * rows // max(stored.nbytes, 1), 1)
    for some in pieces(rows, min(step, ROWS_AT_ONCE)):
        piece = np.ascontiguousarray(stored[some] if shape else stored[()])
        content = b"\0".join(piece.flat) if dtype.hasobject else piece.tobytes()
        checksum = zlib.crc32(content, checksum)
    return checksum
