"""Skew heaps of flows' entries, in which any entry can take a new key.

The least key is on top, and between equals the first entry. A heap is named by an entry of its own,
whose left child is its top.
"""

from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER


@kernel
def top_of(entry: Array, heap: int) -> int:
    return signed(entry[at(heap)].left)


@kernel
def least_key(entry: Array, heap: int) -> int:
    return NEVER if top_of(entry, heap) == NONE else signed(entry[at(top_of(entry, heap))].key)


@kernel
def in_order(entry: Array, one: int, other: int) -> tuple[int, int]:
    first = other == NONE or (
        one != NONE and entry[at(one)].key < entry[at(other)].key + (one < other)
    )
    return (one, other) if first else (other, one)


@kernel
def meld(entry: Array, one: int, other: int) -> int:
    top, other = in_order(entry, signed(one), signed(other))
    last = top
    while other != NONE:
        above, parent = last, entry[at(last)]
        last, other = in_order(entry, signed(parent.right), other)
        parent.left, parent.right, entry[at(last)].parent = last, parent.left, above
    return top


@kernel
def replace_child(entry: Array, parent: int, old: int, new: int) -> None:
    if entry[at(parent)].left == old:
        entry[at(parent)].left = new
    else:
        entry[at(parent)].right = new
    if new != NONE:
        entry[at(new)].parent = parent


@kernel
def move(entry: Array, place: int, heap: int, key: int) -> None:
    """Take an entry out of any heap that it is in. Unless its key is NEVER, put it into `heap`."""
    own = entry[at(place)]
    if own.parent != NONE:
        replace_child(entry, signed(own.parent), place, meld(entry, own.left, own.right))
    own.key, own.parent, own.left, own.right = key, NONE, NONE, NONE
    if key != NEVER:
        top = top_of(entry, heap)
        replace_child(entry, heap, top, meld(entry, top, place))
