"""Rank programs. Each has the signature of a user's own: the packet, the time, its flow's state."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import kernel, signed
from nocsim_kernels.state.network import TIME_BITS
from nocsim_kernels.state.scheduling import (
    EDF,
    FAILED,
    FAR,
    FIFO,
    LSTF,
    OLDEST,
    PRIORITY,
    SRPT,
    STATE_WORDS,
    STFQ,
    TOKEN_BUCKET,
)


@kernel
def stfq(packet: Record, now: int, state: Array) -> int:
    """Start-time fair queueing. The state is the finish tag of the flow's last packet."""
    start = max(packet.virtual_time, state[0])
    state[0] = start + packet.flits * packet.flit_cost
    return signed(start)


@kernel
def token_bucket(packet: Record, now: int, state: Array) -> int:
    """The cycle in which the packet is paid for. The state is when the bucket is next full."""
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


@intrinsic  # type: ignore[untyped-decorator]
def call_address(typing_context: Any, address: Any, packet: Any, now: Any, state: Any) -> Any:
    """Call `int64 function(void *packet, int64 now, void *state)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(64)
        kind = ir.FunctionType(word, [pointer, word, pointer])
        words = context.make_array(state)(context, builder, arguments[3]).data
        values = (
            builder.bitcast(arguments[1], pointer),
            arguments[2],
            builder.bitcast(words, pointer),
        )
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), values)

    return types.int64(types.int64, packet, types.int64, state), generate


@kernel
def users_own(address: int, call: Record, now: int, state: Array) -> int:
    """It is compiled apart, so a new function never recompiles the kernels."""
    for word in range(STATE_WORDS):
        call.state[word] = state[word]
    rank = signed(call_address(address, call.packet, now, state))
    call.now, call.failed = now, rank == FAILED
    return min(max(rank, -FAR), FAR)
