"""Rank programs: the list of the built-in ones, and the call to a user's."""

from typing import Any

from nocsim_kernels.runtime.arrays import Array, Functions, Record
from nocsim_kernels.runtime.hooks import Interface, call_hook, hook_arguments, whose
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.scheduling.ranks import (
    edf,
    fifo,
    lstf,
    oldest_first,
    priority,
    srpt,
    stfq,
    token_bucket,
)
from nocsim_kernels.state.scheduling import FAR, Schedule

_MODULES = (stfq, fifo, priority, oldest_first, srpt, edf, lstf, token_bucket)
NAMES = tuple(each.__name__.rpartition(".")[2] for each in _MODULES)
"""The built-in programs. A policy names one by its place in this list."""
FUNCTION = len(NAMES)
"""The number that stands for a user's function."""


@kernel
def _no_refund(packet: Record, flits: int, state: Array) -> None:
    pass


RANKS = Functions(enumerate(map(getattr, _MODULES, NAMES)))
REFUNDS = Functions(
    {number: each.refund for number, each in enumerate(_MODULES) if hasattr(each, "refund")}
    | {FUNCTION: _no_refund}
)
"""The refunds of what a program charged a flow for a packet. Other numbers get the last."""


@kernel
def users_own(q: Schedule, number: int, now: int, state: Array, words: int) -> int:
    """Rank the packet of the thread's `call` by a user's function."""
    call = q.call[0]
    call.now = now
    for word in range(words):
        call.state[word] = state[word]
    call_hook(q, number)
    for word in range(words):
        state[word] = call.state[word]
    return min(max(signed(call.rank), -FAR), FAR)


@hook_arguments
def _arguments(q: Schedule) -> tuple[Record, int, Array]:
    return q.call[0].packet, q.call[0].now, q.call[0].state[:]


@kernel
def keep_rank(site: Any, rank: int) -> None:
    site.call[0].rank = rank


RANK = Interface(
    ("packet", "now", "state"),
    _arguments,
    keep_rank,
    lambda call: whose(call.router, call.now, call.packet),
    returns_integer=True,
)
