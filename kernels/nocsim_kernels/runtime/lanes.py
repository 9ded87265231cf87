"""Vectors of reals for kernels on the CPU, whose loops the compiler leaves as they are.

A vector is read from a record's field, and has a lane for each of that field's entries. `+`, `-`,
`*`, `>` and `==` act lane by lane. A number on their right is the same in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_REAL, _BIT = ir.DoubleType(), ir.IntType(1)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lane: ir.Type, size: int) -> None:
        self.nitems, self.in_llvm = size, ir.VectorType(lane, size)
        super().__init__(f"{size} lanes of {lane}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.in_llvm)


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments of a call, with each number spread over as many lanes as the first has."""
    operands, size = list(values), signature.args[0].nitems
    for place, kind in enumerate(signature.args):
        if isinstance(kind, types.Number):
            real = context.cast(builder, values[place], kind, types.float64)
            one = builder.insert_element(ir.VectorType(_REAL, size)(None), real, cgutils.int32_t(0))
            all_first = ir.VectorType(cgutils.int32_t, size)(None)
            operands[place] = builder.shuffle_vector(one, one, all_first)
    return operands


def _define(function: Callable[..., Any], lane: ir.Type, name: str, *settings: str) -> None:
    def result(left: Any, right: Any) -> _Vector | None:
        return _Vector(lane, left.nitems) if isinstance(left, _Vector) else None

    def lower(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, name)(*settings, *_operands(context, builder, *call))

    type_callable(function)(lambda _: result)
    lower_builtin(function, _Vector, types.Any)(lower)


_define(operator.add, _REAL, "fadd")
_define(operator.sub, _REAL, "fsub")
_define(operator.mul, _REAL, "fmul")
_define(operator.gt, _BIT, "fcmp_ordered", ">")
_define(operator.eq, _BIT, "fcmp_ordered", "==")


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    name = f"llvm.{name}.v{arguments[-1].type.count}f64"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), arguments, **options
    )


def _address(context: Any, builder: Any, field: Any, value: Any) -> Any:
    data = context.make_array(field)(context, builder, value).data
    return builder.bitcast(data, ir.VectorType(_REAL, field.nitems).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def read(typing_context: Any, field: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, field, values[0]), align=8)

    return _Vector(_REAL, field.nitems)(field), generate


@intrinsic  # type: ignore[untyped-decorator]
def write(typing_context: Any, field: Any, vector: Any) -> Any:
    """The fence keeps LLVM from making a masked store, which some processors are very slow at."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, stored = _operands(context, builder, signature, values)
        whole = (
            _call(builder, "arithmetic.fence", stored.type, stored) if field.nitems > 1 else stored
        )
        builder.store(whole, _address(context, builder, field, values[0]), align=8)

    return types.void(field, vector), generate


@intrinsic  # type: ignore[untyped-decorator]
def where(typing_context: Any, mask: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.select(*_operands(context, builder, *call))

    return _Vector(_REAL, mask.nitems)(mask, one, other), generate


@intrinsic  # type: ignore[untyped-decorator]
def total(typing_context: Any, vector: Any) -> Any:
    """The sum of the lanes, in any order. So it is the same everywhere only for whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", _REAL, _REAL(0), *values, fastmath=["fast"])

    return types.float64(vector), generate
