"""Skew heaps of messages, linked through the messages themselves, so that none can overflow.

The least `due` is on top; between equals one that has not begun, and then the lowest number. So the
order in which messages come out does not depend on the order in which they went in.
"""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER


@kernel
def key(message: Record) -> int:
    return signed(message.due * 2 + (message.unsent < message.flits))


@kernel
def in_order(message: Array, one: int, other: int) -> tuple[int, int]:
    first = other == NONE or (
        one != NONE and key(message[at(one)]) < key(message[at(other)]) + (one < other)
    )
    return (one, other) if first else (other, one)


@kernel
def meld(message: Array, one: int, other: int) -> int:
    top, other = in_order(message, signed(one), signed(other))
    last = top
    while other != NONE:
        parent = message[at(last)]
        last, other = in_order(message, signed(parent.right), other)
        parent.left, parent.right = last, parent.left
    return top


@kernel
def push(message: Array, heap: int, number: int) -> int:
    message[at(number)].left = message[at(number)].right = NONE
    return meld(message, heap, number)


@kernel
def without_top(message: Array, heap: int) -> int:
    return meld(message, message[at(heap)].left, message[at(heap)].right)


@kernel
def first_due(message: Array, heap: int) -> int:
    return NEVER if heap == NONE else signed(message[at(heap)].due)
