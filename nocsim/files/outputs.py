"""Writing a file so that it appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from itertools import combinations
from pathlib import Path

from nocsim.base.errors import InputError
from nocsim.files.drafts import draft_for
from nocsim.files.inputs import PathLike, require_no_input, same_file


def require_writable(path: PathLike, content: str | None = None) -> None:
    """Refuse a path that cannot be written, or that would replace an input, before a long run.

    `content` says what is to be written, if that may update an input of the same content.
    """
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
        require_no_input(path, content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


def require_outputs(*paths: PathLike | None, content: str | None = None) -> None:
    """Check that outputs are writable, and differ from the inputs and from each other."""
    outputs = [Path(path) for path in paths if path]
    for path in outputs:
        require_writable(path, content)
    for one, other in combinations(outputs, 2):
        if same_file(one, other) or os.path.realpath(one) == os.path.realpath(other):
            raise InputError(f"{one} is named for two outputs; give each its own file")


@contextmanager
def whole_file(
    path: PathLike,
    content: str | None = None,
    like: PathLike | None = None,
    one_of_many: bool = False,
) -> Iterator[FileIO]:
    """An unbuffered draft that takes the path's place at the end, unless anything has failed.

    It keeps the permissions of the file that it replaces, or takes those of `like`.
    """
    require_writable(path, content)
    try:
        with draft_for(Path(os.path.realpath(path)), Path(like or path), one_of_many) as file:
            yield file
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from None


def write_all(file: FileIO, content: bytes | memoryview) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def write_whole(path: PathLike, content: bytes | memoryview) -> None:
    """Write a file. If this fails, a file that was there is unchanged."""
    with whole_file(path) as file:
        write_all(file, content)
