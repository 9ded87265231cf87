"""Vectors of reals for kernels on the CPU, whose loops the compiler leaves as they are.

`+`, `-`, `*`, `>` and `==` act lane by lane. A number on their right is the same in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
REALS = "f8", LANES
"""The type of a record's field that holds a vector."""


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lane: ir.Type) -> None:
        self.in_llvm = ir.VectorType(lane, LANES)
        super().__init__(f"lanes of {lane}")


_REALS, _MASK = _Vector(ir.DoubleType()), _Vector(ir.IntType(1))


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.in_llvm)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(kind, _Vector):
        return value
    real = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_REALS.in_llvm(None), real, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    return [_spread(context, builder, *each) for each in zip(values, signature.args, strict=True)]


def _define(function: Callable[..., Any], result: _Vector, name: str, *settings: str) -> None:
    def lower(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, name)(*settings, *_vectors(context, builder, *call))

    type_callable(function)(lambda _: lambda left, right: result if left == _REALS else None)
    lower_builtin(function, _Vector, types.Any)(lower)


_define(operator.add, _REALS, "fadd")
_define(operator.sub, _REALS, "fsub")
_define(operator.mul, _REALS, "fmul")
_define(operator.gt, _MASK, "fcmp_ordered", ">")
_define(operator.eq, _MASK, "fcmp_ordered", "==")


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, arguments, **options)


def _address(context: Any, builder: Any, field: Any, value: Any) -> Any:
    data = context.make_array(field)(context, builder, value).data
    return builder.bitcast(data, _REALS.in_llvm.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def read(typing_context: Any, field: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, field, values[0]), align=8)

    return _REALS(field), generate


@intrinsic  # type: ignore[untyped-decorator]
def write(typing_context: Any, field: Any, vector: Any) -> Any:
    """The fence keeps LLVM from making a masked store, which some processors are very slow at."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = _spread(context, builder, values[1], vector)
        whole = _call(builder, "arithmetic.fence", stored.type, stored)
        builder.store(whole, _address(context, builder, field, values[0]), align=8)

    return types.void(field, vector), generate


@intrinsic  # type: ignore[untyped-decorator]
def where(typing_context: Any, mask: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.select(*_vectors(context, builder, *call))

    return _REALS(_MASK, one, other), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes, in any order. So it is the same everywhere only for whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero = ir.DoubleType()(0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *values, fastmath=["fast"])

    return types.float64(_REALS), generate
