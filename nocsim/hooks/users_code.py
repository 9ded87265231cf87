"""What a user's function or class consists of, so that a change to it can be noticed."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from pydantic import BaseModel

_LIBRARIES = (Path(inspect.__file__).parent, *(Path(x).parents[1] for x in (np.__file__, __file__)))
"""The folders of libraries, whose functions lead to caches that differ between processes."""
_SPECIAL_METHODS = ("__init__", "__call__", "__getitem__", "__post_init__", "model_post_init")


def models_in(value: Any) -> Iterator[BaseModel]:
    if isinstance(value, BaseModel):
        yield value
        value = vars(value)
    if isinstance(value, dict | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from models_in(each)


def users_code(model: BaseModel) -> list[Any]:
    """The user's own classes in a model, and the functions that its fields hold."""
    parts = list(models_in(model))
    classes = (each for kind in dict.fromkeys(map(type, parts)) for each in kind.__mro__)
    functions = [each for part in parts for each in vars(part).values() if callable(each)]
    return [each for each in classes if _is_users(_module_of(each))] + functions


def users_modules(model: BaseModel) -> set[ModuleType]:
    """The modules that define the user's code in a model."""
    return {x for x in map(_module_of, users_code(model)) if x and _is_users(x)}


def code_digest(value: Any) -> str:
    """A hash of a function's or a class's code, and of the values that it uses."""
    described = b"".join(b"%d:%b" % (len(part), part) for part in _describe(value, set()))
    return hashlib.sha256(described).hexdigest()[:16]


def _describe(value: Any, seen: set[int]) -> Iterator[bytes]:
    """Yield the bytes of code and of all that it names, other than a library's objects."""
    if isinstance(value, int | float | str | bytes | None):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}".encode() + value.tobytes()
    elif isinstance(value, set | frozenset):
        yield from sorted(b" ".join(_describe(each, seen)) for each in value)
    elif id(value) not in seen and (parts := _parts(value)):
        yield b"("
        for each in parts:
            yield from _describe(each, seen | {id(value)})
        yield b")"


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list | Mapping):
        return list(value.items() if isinstance(value, Mapping) else value)
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
    if isinstance(value, ModuleType):
        return []
    if isinstance(value, type):
        return [_members(each) for each in value.__mro__ if _is_users(_module_of(each))]
    if inspect.isfunction(value) and not _is_installed(value.__code__.co_filename):
        return function_parts(value)
    if inspect.isfunction(value):
        return [value.__module__, value.__qualname__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, BaseModel):
        return [type(value), *(getattr(value, key) for key in type(value).model_fields)]
    if isinstance(value, SimpleNamespace) or _is_users(_module_of(type(value))):
        return [type(value), getattr(value, "__dict__", None)]
    wrapped = ("fget", "__func__", "__wrapped__")
    return [getattr(value, name) for name in wrapped if hasattr(value, name)]


def _members(owner: type) -> list[Any]:
    """A class's members, without the records that Python and pydantic add to it as it is used."""
    return [
        (name, member)
        for name, member in vars(owner).items()
        if not name.startswith(("_abc", "__", "model_")) or name in _SPECIAL_METHODS
    ]


def named_by(function: Any, follows: Callable[[ModuleType], bool]) -> list[Any]:
    """What a function names or encloses, and what it may take from the modules to be followed."""
    steps = [step for step in steps_of(function.__code__) if step.opcode in dis.hasname]
    names = dict.fromkeys(x.argval for x in steps if x.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    named = [function.__globals__.get(name) for name in names]
    named += [cell.cell_contents for cell in function.__closure__ or ()]
    attributes, followed = dict.fromkeys(step.argval for step in steps), set()
    for each in named:  # it grows
        if isinstance(each, ModuleType) and follows(each) and each not in followed:
            followed.add(each)
            named += map(vars(each).get, attributes)
    return named


def steps_of(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield from steps_of(each)


def _module_of(code: Any) -> ModuleType | None:
    """The module of some code, or None for a model made by `exec` or a call, which is in none."""
    module = sys.modules.get(getattr(code, "__module__", ""))
    if isinstance(code, type(BaseModel)) and not hasattr(module, code.__name__):
        return module if _is_users(module) else None
    return module


def _is_users(module: ModuleType | None) -> bool:
    if module is None or module.__name__ == "__main__":
        return True
    if file := getattr(module, "__file__", None):
        return not _is_installed(file)
    return module.__name__ not in sys.stdlib_module_names


@cache
def _is_installed(file: str) -> bool:
    path = Path(file)
    in_packages = "site-packages" in path.parts or "dist-packages" in path.parts
    return in_packages or any(map(path.is_relative_to, _LIBRARIES))


def function_parts(function: Any) -> list[Any]:
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, *defaults, *named_by(function, _is_users)]
