"""How kernels see a state: as a pointer to a table that says where each of its leaves is.

A leaf is an array or a number of the state, or of a named tuple within it. Passed by value, a state
would be some hundred arguments to every kernel, which takes long to compile and to call.
"""

import hashlib
import operator
from functools import cache, cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_constant
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np import arrayobj, numpy_support

from nocsim_kernels.runtime.arrays import Array, Constant, Functions, PythonOnly, leaves

PLACE, THREAD_STRIDE, SHAPE = range(3)
"""The fields of a leaf's row. PLACE is a number, or an array's address or offset in an arena."""
LEAF_WORDS = SHAPE + 3

STACK_BYTES = 1024

_WORD = ir.IntType(64)
_STATE_TYPES: dict[int, "ViewType"] = {}


def table_of(state: Any) -> Array:
    rows = [
        (value.ctypes.data, 0, *value.shape) if isinstance(value, np.ndarray) else (_bits(value),)
        for _, value, _ in leaves(state)
    ]
    return np.array([row + (0,) * (LEAF_WORDS - len(row)) for row in rows], np.int64)


def _bits(number: Any) -> int:
    return int(np.float64(number).view(np.int64) if isinstance(number, float) else number)


def variant_of(state: Any) -> int:
    """A number for the state's type. Unlike the type, it can be a constant in a kernel."""
    kind = ViewType(state, in_arena=True)
    _STATE_TYPES[kind.number] = kind
    return kind.number


class LeafArray(types.Array):  # type: ignore[misc]
    """An array whose plain indexing is lowered directly, as most of a kernel consists of that."""

    def __init__(self, dtype: Any, ndim: int, layout: str = "C", **options: Any) -> None:
        super().__init__(dtype, ndim, layout, name=f"leaf({dtype}, {ndim}d)", **options)


class _Stacked(np.ndarray[Any, Any]):
    offset: int


class StackedArray(LeafArray):
    def __init__(
        self, dtype: Any, ndim: int, layout: str = "C", offset: int = 0, **options: Any
    ) -> None:
        types.Array.__init__(
            self, dtype, ndim, layout, name=f"stacked({dtype}, {offset})", **options
        )
        self.offset = offset

    @property
    def key(self) -> Any:
        return *super().key, self.offset


def on_stack(state: Any, *names: str) -> Any:
    """Have these scratch arrays on the stack, where LLVM can keep them in registers.

    Only the view that `with_stack` returns can reach them.
    """
    arrays, offset = {}, 0
    for name in names:
        arrays[name] = own = getattr(state, name).view(_Stacked)
        own.offset, offset = offset, offset + own.nbytes
    assert offset <= STACK_BYTES
    return state._replace(**arrays)


@cache
def _leaf_array(dtype: np.dtype[Any], ndim: int) -> LeafArray:
    """Typing a state's records anew would take as long as a short run."""
    return LeafArray(numpy_support.from_dtype(dtype), ndim)


class ViewType(types.Type):  # type: ignore[misc]
    """The type of a named tuple, with the type and the first row of each field.

    A field that is None, `Functions` or `PythonOnly` has no row.
    """

    def __init__(self, state: Any, in_arena: bool) -> None:
        self.in_arena, self.rows, self.kind = in_arena, 0, type(state).__name__
        self.fields: dict[str, tuple[Any, int]] = {}
        for name, value in state._asdict().items():
            kind = self._type_of(value)
            self.fields[name] = kind, self.rows
            if type(kind) not in (types.NoneType, FunctionsType):
                self.rows += getattr(kind, "rows", 1)
        names = " ".join(f"{name}: {kind.name}" for name, (kind, _) in self.fields.items())
        self.number = int(hashlib.sha256(names.encode()).hexdigest()[:15], 16)
        super().__init__(f"{self.kind}_{self.number:x}_{in_arena:d}")

    def _type_of(self, value: Any) -> Any:
        if isinstance(value, PythonOnly):
            return types.none
        if isinstance(value, tuple):
            return ViewType(value, self.in_arena)
        if isinstance(value, Constant):
            return types.IntegerLiteral(int(value))
        if isinstance(value, _Stacked):
            return StackedArray(numba.from_dtype(value.dtype), value.ndim, offset=value.offset)
        if isinstance(value, np.ndarray) and value.flags.writeable:
            assert value.flags.c_contiguous
            return _leaf_array(value.dtype, value.ndim)
        return types.int64 if type(value) is int else numba.typeof(value)

    def has(self, field: str) -> bool:
        """Whether a field exists and is not None, in this tuple or else in its `routing`."""
        if field not in self.fields:
            return bool("routing" in self.fields and self.fields["routing"][0].has(field))
        return bool(self.fields[field][0] != types.none)


class FunctionsType(types.Dummy):  # type: ignore[misc]
    def __init__(self, functions: Functions) -> None:
        self.functions = functions
        super().__init__(repr(functions))


class View:
    """What Python passes to a kernel for a state or another named tuple. It keeps that alive.

    Its table and its type are made at their first use, as they take as long as a short run.
    """

    def __init__(self, state: Any) -> None:
        self.state = state

    @cached_property
    def address(self) -> int:
        self._table = table_of(self.state)
        return int(self._table.ctypes.data)

    @cached_property
    def _numba_type_(self) -> ViewType:
        return ViewType(self.state, in_arena=False)


def view_of(builder: Any, table: Any, arena: Any, thread: Any) -> Any:
    pointers = (
        builder.bitcast(table, _WORD.as_pointer()),
        builder.bitcast(arena, ir.IntType(8).as_pointer()),
    )
    kind = ir.LiteralStructType([pointers[0].type, pointers[1].type, _WORD])
    return struct_of(builder, kind, *pointers, thread)


def struct_of(builder: Any, kind: Any, *members: Any) -> Any:
    value = kind(None)
    for place, member in enumerate(members):
        value = value if member is None else builder.insert_value(value, member, place)
    return value


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def view_in_arena(typing_context: Any, variant: Any, arena: Any, table: Any, thread: Any) -> Any:
    """A GPU thread's view of a state that lies in a block of bytes. `variant` is a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(arena)(context, builder, arguments[1]).data
        rows = context.make_array(table)(context, builder, arguments[2]).data
        return view_of(builder, rows, start, arguments[3])

    return _STATE_TYPES[variant.literal_value](variant, arena, table, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def view_at(typing_context: Any, view: Any, address: Any) -> Any:
    """Another state of the same type as `view`, by the address of its `View`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = builder.inttoptr(arguments[1], _WORD.as_pointer())
        return builder.insert_value(arguments[0], table, 0)

    return view(view, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def with_stack(typing_context: Any, view: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stack = cgutils.alloca_once(builder, _WORD, STACK_BYTES // 8)
        return builder.insert_value(arguments[0], builder.bitcast(stack, cgutils.voidptr_t), 1)

    return view(view), generate


typeof_impl.register(Functions)(lambda functions, _: FunctionsType(functions))
lower_constant(FunctionsType)(lambda context, *_: context.get_dummy_value())
register_model(LeafArray)(models.ArrayModel)
register_model(StackedArray)(models.ArrayModel)
register_model(FunctionsType)(models.OpaqueModel)


@register_model(ViewType)
class _ViewModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: ViewType) -> None:
        table, arena = types.CPointer(types.int64), types.CPointer(types.uint8)
        super().__init__(
            manager, kind, [("table", table), ("arena", arena), ("thread", types.int64)]
        )


@unbox(ViewType)  # type: ignore[untyped-decorator]
def _unbox(kind: ViewType, python_view: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(python_view, "address")
    table = c.builder.bitcast(c.pyapi.long_as_voidptr(address), _WORD.as_pointer())
    c.pyapi.decref(address)
    return NativeValue(struct_of(c.builder, c.context.get_value_type(kind), table))


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = ViewType

    def generic_resolve(self, view: ViewType, name: str) -> Any:
        return types.unliteral(view.fields[name][0]) if name in view.fields else None


@lower_getattr_generic(ViewType)  # type: ignore[untyped-decorator]
def read_field(context: Any, builder: Any, view: ViewType, value: Any, name: str) -> Any:
    kind, row = view.fields[name]
    if isinstance(kind, types.NoneType | FunctionsType):
        return context.get_dummy_value()
    if isinstance(kind, types.IntegerLiteral):
        return _WORD(kind.literal_value)
    table = builder.extract_value(value, 0)
    if isinstance(kind, ViewType):
        return builder.insert_value(value, builder.gep(table, [_WORD(row * LEAF_WORDS)]), 0)

    def word(place: int) -> Any:
        load = builder.load(builder.gep(table, [_WORD(row * LEAF_WORDS + place)]))
        load.set_metadata("invariant.load", builder.module.add_metadata([]))
        return load

    if kind == types.float64:
        return builder.bitcast(word(PLACE), ir.DoubleType())
    if not isinstance(kind, types.Array):
        return context.cast(builder, word(PLACE), types.int64, kind)
    pointer = context.get_data_type(kind.dtype).as_pointer()
    if isinstance(kind, StackedArray):
        data = builder.gep(builder.extract_value(value, 1), [_WORD(kind.offset)])
        data = builder.bitcast(data, pointer)
    elif view.in_arena:
        arena, thread = builder.extract_value(value, 1), builder.extract_value(value, 2)
        offset = builder.add(word(PLACE), builder.mul(word(THREAD_STRIDE), thread))
        data = builder.bitcast(builder.gep(arena, [offset]), pointer)
    else:
        data = builder.inttoptr(word(PLACE), pointer)
    shape = [word(SHAPE + dimension) for dimension in range(kind.ndim)]
    strides = [_WORD(numpy_support.as_dtype(kind.dtype).itemsize)]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    by_axis = (
        struct_of(builder, ir.ArrayType(_WORD, kind.ndim), *each) for each in (shape, strides)
    )
    items = (
        shape[0] if kind.ndim == 1 else builder.udiv(builder.mul(shape[0], strides[0]), strides[-1])
    )
    return struct_of(
        builder, context.get_value_type(kind), None, None, items, strides[-1], data, *by_axis
    )


def _entry(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(
        builder.extract_value(array, context.data_model_manager[kind].get_field_position("data")),
        [index],
    )


@lower_builtin(operator.getitem, LeafArray, types.uint64)  # type: ignore[untyped-decorator]
def _get_entry(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    if kind.ndim > 1 or context.enable_boundscheck:
        return arrayobj.getitem_arraynd_intp(context, builder, signature, arguments)
    return context.unpack_value(builder, kind.dtype, _entry(context, builder, kind, *arguments))
