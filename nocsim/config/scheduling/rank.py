"""The name of a rank program, or a user's function in its place."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from nocsim.base.model import suggestion
from nocsim.files import note_input
from nocsim_kernels.state import scheduling as layout


class Program(NamedTuple):
    number: int
    compares: bool = True
    """Its ranks mean the same at every port."""
    words: int = 0
    """Its state for each flow."""
    reads: tuple[str, ...] = ()
    """Keys of the traffic."""


PROGRAMS = {
    "fifo": Program(layout.FIFO),
    "priority": Program(layout.PRIORITY, reads=("priority",)),
    "oldest_first": Program(layout.OLDEST),
    "stfq": Program(layout.STFQ, compares=False, words=1, reads=("weight",)),
    "srpt": Program(layout.SRPT),
    "edf": Program(layout.EDF, reads=("deadline_cycles",)),
    "lstf": Program(layout.LSTF, reads=("slack_cycles", "deadline_cycles")),
    "token_bucket": Program(layout.TOKEN_BUCKET, words=1, reads=("shaper",)),
}
USERS_OWN = Program(
    layout.FUNCTION,
    compares=False,
    words=layout.STATE_WORDS,
    reads=("priority", "weight", "slack_cycles", "deadline_cycles", "shaper"),
)
NOT_LOADED = "not loaded:"
"""Begins the rank of a stored scenario that had a user's function. It names it, and cannot run."""


def _checked(rank: Any) -> Any:
    if callable(rank) or (isinstance(rank, str) and rank in PROGRAMS):
        return rank
    if isinstance(rank, str) and ":" in rank:
        note_input(rank.removeprefix(NOT_LOADED).rpartition(":")[0])
        return rank
    raise ValueError(f"it is not known; {suggestion(rank, PROGRAMS)} (or write file.py:function)")


def _as_text(rank: Any) -> str:
    return rank if isinstance(rank, str) else NOT_LOADED + getattr(rank, "__name__", "function")


Rank = Annotated[
    str | Callable[..., int], PlainValidator(_checked), PlainSerializer(_as_text, when_used="json")
]


def program_of(rank: Rank) -> Program:
    return PROGRAMS.get(rank, USERS_OWN) if isinstance(rank, str) else USERS_OWN


def with_function_names(fields: Any, change: Callable[[str], str]) -> Any:
    """A scenario's dictionary, with every rank of the form file.py:function changed."""
    if isinstance(fields, list):
        return [with_function_names(item, change) for item in fields]
    if not isinstance(fields, dict):
        return fields
    rank = fields.get("rank")
    names_a_file = isinstance(rank, str) and ":" in rank and not rank.startswith(NOT_LOADED)
    changed = {key: with_function_names(value, change) for key, value in fields.items()}
    return changed | {"rank": change(str(rank))} if names_a_file else changed


def without_code(fields: Any) -> Any:
    """Nothing in a result file may lead to code being run, not even by naming a file."""
    return with_function_names(fields, lambda name: NOT_LOADED + name)
