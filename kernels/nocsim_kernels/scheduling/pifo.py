"""The push-in first-out queue: lowest rank first, and equal ranks in the order they came.

A queue owns a run of `order`, which lists its slots: `size` used ones in order, and then the free.
"""

from nocsim_kernels.runtime.arrays import Array, Record
from nocsim_kernels.runtime.jit import at, kernel, signed


@kernel
def next_free(queue: Record, order: Array) -> int:
    """The slot to fill before a push. The caller has seen that there is room."""
    return signed(order[at(queue.first_slot + queue.size)])


@kernel
def push(queue: Record, order: Array, slots: Array) -> None:
    """Put the `next_free` slot behind all those of its rank or lower."""
    slot, place = next_free(queue, order), queue.first_slot + queue.size
    rank = slots[at(slot)].descriptor.rank
    while place > queue.first_slot and slots[at(order[at(place - 1)])].descriptor.rank > rank:
        order[at(place)] = order[at(place - 1)]
        place -= 1
    order[at(place)] = slot
    queue.size += 1


@kernel
def remove(queue: Record, order: Array, position: int) -> None:
    """Take out the packet at a position, which is 0 unless those before it are blocked."""
    slot, last = order[at(queue.first_slot + position)], queue.first_slot + queue.size - 1
    for place in range(queue.first_slot + position, last):
        order[at(place)] = order[at(place + 1)]
    order[at(last)] = slot
    queue.size -= 1
