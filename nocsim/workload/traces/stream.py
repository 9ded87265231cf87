"""The bytes of a file that may be compressed."""

import bz2
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from nocsim.base.errors import InputError
from nocsim.files.text import plain_failures


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    with plain_failures():
        file = path.open("rb")
    try:
        with file, _decompressor(file) as stream:
            yield stream
    except EOFError:
        raise InputError("its compressed data is cut short; copy the file again") from None
    except (OSError, zlib.error) as error:
        raise InputError(f"it is damaged ({error}); copy the file again") from None


def _decompressor(file: BinaryIO) -> BinaryIO:
    start = file.read(3)
    file.seek(0)
    if start == b"BZh":
        return cast(BinaryIO, bz2.BZ2File(file))
    return cast(BinaryIO, gzip.GzipFile(fileobj=file)) if start[:2] == b"\x1f\x8b" else file
