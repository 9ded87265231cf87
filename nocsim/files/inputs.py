"""The files that this process has read, or that its scenarios name. No output may replace one.

The exception is an update by a program: a trace may replace a trace, a result a result, and so on.
`content` is the word for what a file holds. None stands for content that updates nothing.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nocsim.base.errors import InputError

PathLike = str | os.PathLike[str]

_inputs: dict[str | None, set[Path]] = {}
_reserved: list[PathLike] = []


def note_input(path: PathLike, content: str | None = None) -> None:
    _inputs.setdefault(content, set()).add(Path(path).absolute())
    for output in _reserved:
        _require_different(output, path)


def forget_inputs() -> None:
    _inputs.clear()


def require_no_input(output: PathLike, content: str | None = None) -> None:
    exists = Path(output).exists()
    for held, paths in list(_inputs.items()):
        if content and held == content:
            continue
        if not exists:  # the input is gone, so its name is free
            paths.discard(Path(output).absolute())
            continue
        for path in list(paths):
            _require_different(output, path)


@contextmanager
def reserved(*outputs: PathLike) -> Iterator[None]:
    """Refuse these outputs as inputs within this block, for work that finds inputs as it goes."""
    _reserved.extend(outputs)
    try:
        yield
    finally:
        del _reserved[len(_reserved) - len(outputs) :]


def same_file(one: PathLike, other: PathLike) -> bool:
    """Whether two paths lead to one file, through any links. False if either is not there."""
    try:
        return Path(one).samefile(other)
    except (OSError, ValueError):
        return False


def _require_different(output: PathLike, path: PathLike) -> None:
    if same_file(output, path):
        raise InputError(f"{output} would overwrite the input {path}; name another file")
