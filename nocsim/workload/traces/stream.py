"""The bytes or the text of a file that may be compressed, and is never held whole."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import webencodings

from nocsim.base.errors import InputError
from nocsim.files.text import plain_failures

BLOCK_BYTES = 2**20
LONGEST_LINE = 2**24
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    with plain_failures(), path.open("rb") as file:
        start = file.read(5)
    opener = next((each for mark, each in _OPENERS.items() if start.startswith(mark)), open)
    try:
        with opener(path, "rb") as stream:
            yield stream
    except EOFError:
        raise InputError("its compressed data is cut short; copy the file again") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"it is damaged ({error}); copy the file again") from None


def text_blocks(path: Path) -> Iterator[str]:
    """The text with plain newlines, in blocks that each end with a line."""
    newlines, held = io.IncrementalNewlineDecoder(None, translate=True), ""
    with unpacked(path) as stream:
        texts, _ = webencodings.iter_decode(iter(partial(stream.read, BLOCK_BYTES), b""), "utf-8")
        for text in texts:
            block, newline, held = held.rpartition("\n")
            if newline:
                yield block + newline
            if len(held) > LONGEST_LINE:
                raise InputError(
                    f"a line has over {LONGEST_LINE:,} characters, which is the limit; "
                    "check that it is the file you meant"
                )
            held += newlines.decode(text)
    yield held + newlines.decode("", final=True)
