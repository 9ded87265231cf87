"""A user's rank function: loading it, compiling it, and pointing at its mistakes."""

import dis
import inspect
import linecache
import re
import runpy
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
import numpy as np

from nocsim.base.errors import InputError
from nocsim.config.scheduling.rank import NOT_LOADED, Rank
from nocsim.hooks.users_code import code_digest
from nocsim_kernels.state.scheduling import FAILED, PACKET, STATE_WORDS

_NUMBA_PLACE = re.compile(r'File "(.+?)", line (\d+)')
_NUMBA_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline.*\n|\x1b\[\d*m")
_LOADS_OF_CONSTANTS = ("LOAD_CONST", "LOAD_SMALL_INT")
_SUBSCRIPTS = ("BINARY_SUBSCR", "STORE_SUBSCR")


@dataclass(frozen=True)
class RankFunction:
    python: Callable[..., int]
    compiled: Any
    """The kernels call its `address`, which is good for as long as this is kept."""

    @property
    def fingerprint(self) -> str:
        """It changes with the function's code, and with the values that it uses."""
        return code_digest(self.python)

    @property
    def words(self) -> int:
        """Of state that it uses: all, unless it only ever writes `state[0]` and the like.

        Fewer words keep more flows in the cache.
        """
        highest = 0
        for index, use in self._after_loads_of(argument=2):
            constant = type(index.argval) is int and index.opname in _LOADS_OF_CONSTANTS
            updated = (use.opname, use.arg) == ("COPY", 2)  # as in state[0] += 1
            indexed = use.opname in _SUBSCRIPTS or use.argrepr == "[]" or updated
            if not (constant and indexed and index.argval >= 0):
                return STATE_WORDS
            highest = max(highest, index.argval)
        return min(highest + 1, STATE_WORDS)

    @property
    def may_read_slack(self) -> bool:
        """If not, the kernels need not keep track of it."""
        uses = self._after_loads_of(argument=0)
        return any(use.opname != "LOAD_ATTR" or use.argval == "slack" for use, _ in uses)

    def _after_loads_of(self, argument: int) -> Iterator[tuple[dis.Instruction, dis.Instruction]]:
        """The two instructions after each that names an argument, which may be named in a pair."""
        name = self.python.__code__.co_varnames[argument]
        steps = list(dis.get_instructions(self.python))
        for step, following, third in zip(steps, steps[1:], [*steps[2:], steps[0]], strict=False):
            if step.argval == name:
                yield following, third
            elif isinstance(step.argval, tuple) and name in step.argval:
                yield step, step

    def failure(self, call: np.void) -> InputError:
        """Make the call that failed again, in Python, which can tell where."""
        packet = SimpleNamespace(
            **dict(zip(PACKET.names or (), call["packet"].item(), strict=True))
        )
        when = (
            f"at cycle {call['now']:,}, for a packet from {packet.source} to {packet.destination}"
        )
        try:
            with np.errstate(all="raise"):
                self.python(packet, int(call["now"]), call["state"].copy())
        except Exception as error:
            return _raised(error, self.python.__code__.co_filename, f" {when}")
        return _at_definition(self.python, f"it failed {when}")


def compile_rank(rank: Rank) -> RankFunction:
    function = _load(rank) if isinstance(rank, str) else rank
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise InputError(f"scheduler.rank is a {type(function).__name__}; give a plain function")
    if function.__code__.co_argcount != 3:
        raise _at_definition(function, "it should take three arguments: packet, now, state")
    checked = numba.njit(function, boundscheck=True)
    try:
        checked.compile((numba.from_dtype(PACKET), numba.int64, numba.int64[::1]))
    except Exception as error:
        raise _not_compiled(function, error) from None
    if not isinstance(kind := checked.nopython_signatures[0].return_type, numba.types.Integer):
        cure = "use // or int(), and return on every path"
        raise _at_definition(function, f"it should return an integer, not {kind}; {cure}")

    def guarded(packet: Any, now: int, state: Any) -> int:
        fields, words = (
            numba.carray(packet, 1, PACKET)[0],
            numba.carray(state, STATE_WORDS, np.int64),
        )
        try:
            return max(np.int64(checked(fields, now, words)), FAILED + 1)  # type: ignore[return-value]
        except Exception:
            return FAILED

    return RankFunction(function, numba.cfunc("int64(voidptr, int64, voidptr)")(guarded))


def _load(rank: str) -> Any:
    if rank.startswith(NOT_LOADED):
        raise InputError(
            f"scheduler.rank was the function {rank.removeprefix(NOT_LOADED)}, and a stored "
            "scenario never runs code; name it again, as in --set scheduler.rank=file.py:function"
        )
    path, _, name = rank.rpartition(":")
    if not Path(path).is_file():
        raise InputError(f"scheduler.rank = {rank!r}, but there is no file {path}")
    try:
        names = runpy.run_path(path)
    except SyntaxError as error:
        raise _at(path, error.lineno or 1, error.msg) from None
    except (Exception, SystemExit) as error:
        raise _raised(error, path) from None
    if name not in names:
        raise InputError(f"scheduler.rank = {rank!r}, but {path} defines no {name}")
    return names[name]


def _at(path: str, line: int, problem: str) -> InputError:
    linecache.checkcache(path)
    source = linecache.getline(path, line).strip()
    return InputError(f"{path}, line {line}{f', `{source}`' if source else ''}: {problem}")


def _at_definition(function: Callable[..., int], problem: str) -> InputError:
    return _at(function.__code__.co_filename, function.__code__.co_firstlineno, problem)


def _raised(error: BaseException, path: str, when: str = "") -> InputError:
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
    return _at(path, (lines[-1] if lines else None) or 1, f"{type(error).__name__}: {error}{when}")


def _not_compiled(function: Callable[..., int], error: Exception) -> InputError:
    text = _NUMBA_PREAMBLE.sub("", str(error)).strip()
    problem, own = text.partition("\n")[0][:200], Path(function.__code__.co_filename)
    lines = [int(line) for path, line in _NUMBA_PLACE.findall(text) if Path(path).name == own.name]
    if field := re.search(r"(?:Unknown attribute|Field) '(\w+)'.*[Rr]ecord|^'(\w+)'$", text):
        problem = f"a packet has no {field[1] or field[2]}; it has {', '.join(PACKET.names or ())}"
    elif "Untyped global" in problem:
        problem += "; a helper needs @numba.njit"
    if not lines and (name := re.search(r"'(\w+)'", text)):
        lines = _lines_naming(function, name[1])
    return _at(str(own), lines[0] if lines else function.__code__.co_firstlineno, problem)


def _lines_naming(function: Callable[..., int], name: str) -> list[int]:
    """For the errors in which Numba gives a name but no place."""
    places = (each.positions for each in dis.get_instructions(function) if each.argval == name)
    return [place.lineno for place in places if place and place.lineno]
