"""What a user's function consists of, so that a change to it can be noticed."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np


def contents(value: Any) -> bytes:
    return b"".join(_describe(value, set()))


def _describe(value: Any, seen: set[int]) -> Iterator[bytes]:
    """A function's code, and the data and functions that it names. Other objects do not count."""
    for wrapped in ("py_func", "fget", "__func__"):
        value = getattr(value, wrapped, value)
    if isinstance(value, int | float | str | bytes | None):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield value.tobytes()
    elif isinstance(value, set | frozenset):
        yield from sorted(b"".join(_describe(each, seen)) for each in value)
    elif isinstance(value, Mapping) and id(value) not in seen:
        for key, each in value.items():
            yield from _describe((key, each), seen | {id(value)})
    elif id(value) not in seen:
        for each in _parts(value):
            yield from _describe(each, seen | {id(value)})


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if not inspect.isfunction(value) or _is_installed(value.__code__):
        return []
    named = [value.__globals__.get(name) for name in _names(value.__code__)]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return [value.__code__, value.__defaults__, *named, *enclosed]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from _names(each)


def _is_installed(code: CodeType) -> bool:
    """A library's functions lead on to its caches, which differ from one process to the next."""
    libraries = (Path(inspect.__file__).parent, Path(np.__file__).parents[1])
    return any(Path(code.co_filename).is_relative_to(x) for x in (*libraries, _NOCSIM))


_NOCSIM = Path(__file__).parent
