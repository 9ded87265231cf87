"""A State in one block of bytes, as a GPU holds it.

A leaf is a field of the State, or of a tuple within it. A table says where each leaf is, and from
that a thread makes itself a State whose arrays are views of the block.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic

from nocsim_kernels.layout import State

PLACE, THREAD_STRIDE, SHAPE = range(3)
"""A leaf's row of the table. A number is in PLACE itself. A shared array has no stride."""
LEAF_WORDS = SHAPE + 3

_STATE_TYPES: dict[int, Any] = {}


def leaves(fields: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each with its dotted name, in the order of the table."""
    for name, value in fields._asdict().items():
        if isinstance(value, tuple):
            yield from leaves(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def variant_of(state: State) -> int:
    """A number for the State's type. Unlike the type, it can be in a kernel's key on disk."""
    kind = numba.typeof(state)
    variant = zlib.crc32(kind.name.encode())
    _STATE_TYPES[variant] = kind
    return variant


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def read_state(typing_context: Any, variant: Any, arena: Any, table: Any, thread: Any) -> Any:
    """`variant` is a constant, and `table` is flattened."""
    state_type = _STATE_TYPES[variant.literal_value]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = context.make_array(arena)(context, builder, arguments[1]).data
        words = context.make_array(table)(context, builder, arguments[2]).data
        rows = iter(range(0, 2**31, LEAF_WORDS))

        def read(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [read(each) for each in kind])
            if kind == types.none:
                return context.get_dummy_value()
            first = next(rows)
            places = (context.get_constant(types.int64, first + i) for i in range(LEAF_WORDS))
            row = [builder.load(builder.gep(words, [place])) for place in places]
            if not isinstance(kind, types.Array):
                return context.cast(builder, row[PLACE], types.int64, kind)
            place = builder.add(row[PLACE], builder.mul(row[THREAD_STRIDE], arguments[3]))
            shape = row[SHAPE : SHAPE + kind.ndim]
            return _view(context, builder, kind, builder.gep(block, [place]), shape)

        return read(state_type)

    return state_type(variant, arena, table, types.int64), generate


def _view(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    item_bytes = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [context.get_constant(types.intp, item_bytes)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.bitcast(address, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()
