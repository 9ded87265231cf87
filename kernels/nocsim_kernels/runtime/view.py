"""How kernels see a State: as a pointer to a table that says where each of its leaves is.

A leaf is a field of the State, or of a tuple within it. Passed by value, a State would be some
hundred arguments to every kernel, which takes long to compile and to call.
"""

import zlib
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from nocsim_kernels.runtime.arrays import Array, leaves

PLACE, THREAD_STRIDE, SHAPE = range(3)
"""A leaf's row. PLACE is a number's value, or an array's address, or its offset in an arena."""
LEAF_WORDS = SHAPE + 3

_STATE_TYPES: dict[int, Any] = {}


def table_of(state: Any) -> Array:
    rows = [
        (value.ctypes.data, 0, *value.shape) if isinstance(value, np.ndarray) else (value,)
        for _, value, _ in leaves(state)
    ]
    return np.array([row + (0,) * (LEAF_WORDS - len(row)) for row in rows], np.int64)


def variant_of(state: Any) -> int:
    """A number for the State's type. Unlike the type, it can be a constant in a kernel."""
    kind = numba.typeof(state)
    variant = zlib.crc32(kind.name.encode())
    _STATE_TYPES[variant] = kind
    return variant


class ViewType(types.Type):  # type: ignore[misc]
    """Of the State, or of the tuple within it that begins at a row."""

    def __init__(self, kind: Any, in_arena: bool, row: int = 0) -> None:
        self.kind, self.in_arena, self.row = kind, in_arena, row
        self.fields = kind.fields
        super().__init__(f"View_{zlib.crc32(kind.name.encode()):x}_{in_arena:d}_{row}")

    def __getitem__(self, index: int) -> Any:
        kind = self.kind[index]
        is_tuple = isinstance(kind, types.BaseTuple)
        return ViewType(kind, self.in_arena, self.row_of(index)) if is_tuple else kind

    def row_of(self, index: int) -> int:
        return self.row + sum(map(_rows, self.kind.types[:index]))


def _rows(kind: Any) -> int:
    return sum(map(_rows, kind)) if isinstance(kind, types.BaseTuple) else int(kind != types.none)


class View:
    """What Python passes to a kernel for a State or another named tuple. It keeps that alive."""

    def __init__(self, state: Any) -> None:
        self.state, self._table = state, table_of(state)
        self.address = self._table.ctypes.data
        self._numba_type_ = ViewType(numba.typeof(state), in_arena=False)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def view_in_arena(typing_context: Any, variant: Any, arena: Any, table: Any, thread: Any) -> Any:
    """A GPU thread's view of a State that lies in a block of bytes. `variant` is a constant."""
    kind = ViewType(_STATE_TYPES[variant.literal_value], in_arena=True)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = cgutils.create_struct_proxy(kind)(context, builder)
        view.arena = context.make_array(arena)(context, builder, arguments[1]).data
        view.table = context.make_array(table)(context, builder, arguments[2]).data
        view.thread = arguments[3]
        return view._getvalue()

    return kind(variant, arena, table, types.int64), generate


@register_model(ViewType)
class _ViewModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ViewType) -> None:
        table, arena = types.CPointer(types.int64), types.CPointer(types.uint8)
        super().__init__(
            manager, kind, [("table", table), ("arena", arena), ("thread", types.int64)]
        )


@unbox(ViewType)  # type: ignore[untyped-decorator]
def _unbox(kind: ViewType, python_view: Any, c: Any) -> Any:
    view = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(python_view, "address")
    view.table = c.builder.bitcast(c.pyapi.long_as_voidptr(address), view.table.type)
    c.pyapi.decref(address)
    return NativeValue(view._getvalue())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        return view[view.fields.index(name)] if name in view.fields else None


@lower_getattr_generic(ViewType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, view_type: ViewType, value: Any, name: str) -> Any:
    index = view_type.fields.index(name)
    kind, first = view_type[index], view_type.row_of(index) * LEAF_WORDS
    if isinstance(kind, ViewType):
        return value
    if kind == types.none:
        return context.get_dummy_value()
    table, arena, thread = (builder.extract_value(value, member) for member in range(3))

    def word(place: int) -> Any:
        load = builder.load(builder.gep(table, [context.get_constant(types.int64, first + place)]))
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
        return load

    if not isinstance(kind, types.Array):
        return context.cast(builder, word(PLACE), types.int64, kind)
    if view_type.in_arena:
        offset = builder.add(word(PLACE), builder.mul(word(THREAD_STRIDE), thread))
        address = builder.gep(arena, [offset])
    else:
        address = builder.inttoptr(word(PLACE), arena.type)
    return _array(context, builder, kind, address, [word(SHAPE + d) for d in range(kind.ndim)])


def _array(context: Any, builder: Any, kind: Any, address: Any, shape: list[Any]) -> Any:
    assert kind.layout == "C"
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
