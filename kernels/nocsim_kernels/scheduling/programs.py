"""Rank programs. Each has the signature of a user's own: the packet, the time, its flow's state."""

from typing import Any

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.hooks import Interface, call_hook, hook_arguments, whose
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.state.network import TIME_BITS
from nocsim_kernels.state.scheduling import (
    EDF,
    FAR,
    FIFO,
    LSTF,
    OLDEST,
    PRIORITY,
    SRPT,
    STFQ,
    TOKEN_BUCKET,
    Schedule,
)


@kernel
def stfq(packet: Record, now: int, state: Array) -> int:
    """Start-time fair queueing. The state is the finish tag of the flow's last packet."""
    start = max(packet.virtual_time, state[0])
    state[0] = start + packet.flits * packet.flit_cost
    return signed(start)


@kernel
def token_bucket(packet: Record, now: int, state: Array) -> int:
    """Rank by the cycle when the packet has its tokens. The state is when the bucket is full."""
    state[0] = min(max(state[0], now << TIME_BITS) + packet.flits * packet.token_time, FAR)
    return max(now, -(signed(packet.bucket_time - state[0]) >> TIME_BITS))


@kernel
def built_in(program: int, packet: Record, now: int, state: Array) -> int:
    if program == STFQ:
        return stfq(packet, now, state)
    if program == FIFO:
        return now
    if program == PRIORITY:
        return signed(packet.priority)
    if program == OLDEST:
        return signed(packet.created)
    if program == SRPT:
        return signed(packet.flits)
    if program == EDF:
        return signed(packet.deadline)
    if program == LSTF:
        return signed(now + packet.slack)
    return token_bucket(packet, now, state)


@kernel
def refund(program: int, packet: Record, flits: int, state: Array) -> None:
    """Take back what a built-in program charged a flow for a packet."""
    if program == STFQ:
        state[0] -= flits * packet.flit_cost
    elif program == TOKEN_BUCKET:
        state[0] -= flits * packet.token_time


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
