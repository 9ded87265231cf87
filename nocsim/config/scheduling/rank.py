"""The name of a rank program, or a user's function in its place."""

import dis
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from nocsim.base.model import suggestion
from nocsim.hooks.reference import Hook, as_text, checked_function
from nocsim_kernels.state import scheduling as layout


class Program(NamedTuple):
    """What the plan has to know of a rank program."""

    compares: bool = True
    """Whether its ranks mean the same at every port."""
    words: int = 0
    """The words of state that it keeps for each flow."""
    reads: tuple[str, ...] = ()
    """The keys of a traffic class that it reads."""


PROGRAMS = {
    "fifo": Program(),
    "priority": Program(reads=("priority",)),
    "oldest_first": Program(),
    "stfq": Program(compares=False, words=1, reads=("weight",)),
    "srpt": Program(),
    "edf": Program(reads=("deadline_cycles",)),
    "lstf": Program(reads=("slack_cycles", "deadline_cycles")),
    "token_bucket": Program(words=1, reads=("shaper",)),
}
USERS_OWN = Program(
    compares=False,
    words=layout.STATE_WORDS,
    reads=("priority", "weight", "slack_cycles", "deadline_cycles", "shaper"),
)


def _checked(rank: Any) -> Any:
    if isinstance(rank, Mapping | Hook):
        return Hook.model_validate(rank)
    if isinstance(rank, str) and ":" not in rank:
        if rank not in PROGRAMS:
            raise ValueError(
                f"it is not known; {suggestion(rank, PROGRAMS)} (or write file.py:function)"
            )
        return rank
    return checked_function(rank)


Rank = Annotated[
    str | Hook | Callable[..., int],
    PlainValidator(_checked),
    PlainSerializer(as_text, when_used="json"),
]


def program_of(rank: Rank) -> Program:
    return PROGRAMS.get(rank, USERS_OWN) if isinstance(rank, str) else USERS_OWN


def words_used(function: Any) -> int:
    """The words of state that a rank function needs: all, unless it only indexes them by constants.

    Fewer words keep more flows in the cache.
    """
    name, highest = function.__code__.co_varnames[2], 0
    steps = list(dis.get_instructions(function))
    for step, index, use in zip(steps, steps[1:], [*steps[2:], steps[0]], strict=False):
        if step.argval == name or (isinstance(step.argval, tuple) and name in step.argval):
            constant = type(index.argval) is int and index.opname in (
                "LOAD_CONST",
                "LOAD_SMALL_INT",
            )
            updated = (use.opname, use.arg) == ("COPY", 2)  # as in state[0] += 1
            indexed = use.opname.endswith("_SUBSCR") or use.argrepr == "[]" or updated
            if not (step.argval == name and constant and indexed and index.argval >= 0):
                return layout.STATE_WORDS
            highest = max(highest, index.argval)
    return min(highest + 1, layout.STATE_WORDS)
