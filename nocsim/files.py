"""Writing a file so that it appears whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from nocsim.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike) -> None:
    """Find out before a long run that its result would have nowhere to go."""
    path = Path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist; create it first")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ordinary file; name another")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"{path} is not writable; name another file")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


@contextmanager
def whole_file(path: PathLike) -> Iterator[FileIO]:
    """An unbuffered draft that takes the path's place at the end, unless anything has failed."""
    require_writable(path)
    final = Path(path).resolve()
    draft = final.with_name(f".nocsim-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w+b", buffering=0) as file:
            yield file
            os.fsync(file.fileno())
        draft.replace(final)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def write_all(file: FileIO, content: bytes | memoryview) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def write_whole(path: PathLike, content: bytes | memoryview) -> None:
    """If this fails, a file that was there is unchanged."""
    with whole_file(path) as file:
        write_all(file, content)
