"""Circuits: Boolean logic over planes, which compiles to straight-line vector code.

A plane is a word with a bit for each of 64 routers. A circuit is a plain function that is run once,
as a kernel that calls it is compiled. Its operations then emit LLVM's, so its loops and lists cost
nothing, and LLVM fits the vectors to the processor, whether that has AVX-512, AVX2 or NEON.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate
from typing import Any, Self

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from nocsim_kernels.runtime.machine import emit_prefetch

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)


def _kind(count: int) -> Any:
    return ir.VectorType(_WORD, count) if count > 1 else _WORD


class Planes:
    """A vector of a plane for each VC of a port; or one plane, which then stands for every VC."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.count: int = getattr(value.type, "count", 1)

    def _of(self, value: Any) -> Planes:
        return Planes(self.builder, value)

    def _shuffled(self, other: Planes, places: Iterable[int]) -> Planes:
        chosen = [*places]
        mask = ir.Constant(ir.VectorType(_INDEX, len(chosen)), chosen)
        return self._of(self.builder.shuffle_vector(self.value, other.value, mask))

    def spread(self, count: int) -> Planes:
        if count == self.count:
            return self
        if count == 1:
            return next(iter(self))
        first = self._of(self.builder.insert_element(_kind(count)(None), self.value, _INDEX(0)))
        return first._shuffled(first, [0] * count)

    def _emit(self, instruction: str, other: Planes | int) -> Planes:
        if isinstance(other, int):
            other = self._of(_WORD(other))
        if not isinstance(other, Planes):
            return NotImplemented
        count = max(self.count, other.count)
        operands = self.spread(count).value, other.spread(count).value
        return self._of(getattr(self.builder, instruction)(*operands))

    def __and__(self, other: Any) -> Planes:
        return self._emit("and_", other)

    def __or__(self, other: Any) -> Planes:
        return self._emit("or_", other)

    def __xor__(self, other: Any) -> Planes:
        return self._emit("xor", other)

    def __invert__(self) -> Planes:
        return self ^ -1

    def __iter__(self) -> Iterator[Planes]:
        places = map(_INDEX, range(self.count))
        return (self._of(self.builder.extract_element(self.value, each)) for each in places)

    def any(self) -> Planes:
        """The routers that have a bit set for some VC."""
        folded = self
        for step in range(self.count.bit_length() - 1):
            folded |= folded._shuffled(folded, (v ^ 1 << step for v in range(self.count)))
        return folded

    def after(self) -> Planes:
        """The VCs that come after the first one that is set."""

        def moved_up(planes: Planes, steps: int) -> Planes:
            places = (v - steps if v >= steps else self.count for v in range(self.count))
            return planes._shuffled(planes & 0, places)

        later = moved_up(self, 1)
        for step in range(self.count.bit_length() - 1):
            later |= moved_up(later, 1 << step)
        return later

    def rotated(self, lanes: Planes) -> Planes:
        """Each bit moved up by so many lanes, going round."""
        return self._emit("shl", lanes) | self._emit("lshr", (lanes ^ 63)._emit("add", 1) & 63)

    def bit(self, place: int) -> Planes:
        """Of a number: the plane that has one of its bits in every lane."""
        return self._emit("shl", 63 - place)._emit("ashr", 63)

    def at(self, lane: Planes) -> Planes:
        """One router's VCs, as a number with a bit for each."""
        top = self._emit("shl", lane ^ 63).value
        signs = self.builder.icmp_signed("<", top, top.type(None))
        packed = self.builder.bitcast(signs, ir.IntType(self.count))
        return self._of(self.builder.zext(packed, _WORD))

    def ones(self) -> Planes:
        """The number of routers in one plane."""
        return self._of(self.builder.ctpop(self.spread(1).value))


class Stack:
    """Planes for each port of a router, or for each bit of a counter, the lowest first."""

    def __init__(self, layers: Iterable[Planes]) -> None:
        self.layers = [*layers]

    def __iter__(self) -> Iterator[Planes]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def _each(self, operation: Callable[[Any, Any], Planes], other: Any) -> Stack:
        others = other if isinstance(other, Stack) else [other] * len(self)
        return Stack(operation(*pair) for pair in zip(self, others, strict=True))

    def __and__(self, other: Any) -> Stack:
        return self._each(operator.and_, other)

    def __or__(self, other: Any) -> Stack:
        return self._each(operator.or_, other)

    def __xor__(self, other: Any) -> Stack:
        return self._each(operator.xor, other)

    def __invert__(self) -> Stack:
        return self ^ -1

    __rand__ = __and__

    def __add__(self, who: Planes) -> Stack:
        """A counter, with 1 added where `who` is set."""
        return self ^ Stack(accumulate(self.layers[:-1], operator.and_, initial=who))

    def __sub__(self, who: Planes) -> Stack:
        return ~(~self + who)

    def any(self) -> Planes:
        """Where some layer is set: for a counter, where it is not 0."""
        return reduce(operator.or_, self)

    def after(self) -> Stack:
        """The layers that come after the first one that is set."""
        return Stack(accumulate(self.layers[:-1], operator.or_, initial=self.layers[0] & 0))

    def by_vc(self) -> Planes:
        """With a layer for each VC: the vector of each one's `any`, in few instructions."""
        layers, count, step = self.layers, len(self), 1
        while step < count:
            own = [v + (count - step) * bool(v & step) for v in range(count)]
            layers = [
                one._shuffled(other, own) | one._shuffled(other, (v + step for v in own))
                for one, other in zip(layers[::2], layers[1::2], strict=True)
            ]
            step *= 2
        return layers[0]


def where(condition: Planes, chosen: Any, otherwise: Any) -> Any:
    return chosen & condition | otherwise & ~condition


def transposed(stacks: Sequence[Stack]) -> list[Stack]:
    return [Stack(column) for column in zip(*stacks, strict=True)]


class Fields:
    """A record as a circuit sees it. A field's last axis is its vector, and any other a stack."""

    _builder: Any
    _record: Any
    _address: Any

    def __init__(self, builder: Any, record: Any, address: Any) -> None:
        vars(self).update(_builder=builder, _record=record, _address=address)

    def _offset(self, offset: int, kind: Any) -> Any:
        start = self._builder.bitcast(self._address, ir.IntType(8).as_pointer())
        return self._builder.bitcast(self._builder.gep(start, [_WORD(offset)]), kind.as_pointer())

    def _pointers(self, name: str) -> tuple[list[Any], int, bool]:
        *outer, count = self._record.typeof(name).shape
        offsets = range(0, 8 * count * (outer[0] if outer else 1), 8 * count)
        first = self._record.offset(name)
        return [self._offset(first + each, _kind(count)) for each in offsets], count, bool(outer)

    def __contains__(self, name: str) -> bool:
        return name in self._record.fields

    def __getattr__(self, name: str) -> Any:
        pointers, _, is_stack = self._pointers(name)
        layers = [Planes(self._builder, self._builder.load(each, align=8)) for each in pointers]
        return Stack(layers) if is_stack else layers[0]

    def __setattr__(self, name: str, value: Any) -> None:
        pointers, count, is_stack = self._pointers(name)
        if isinstance(value, int):
            value = Planes(self._builder, _WORD(value))
        for pointer, planes in zip(pointers, value if is_stack else [value], strict=True):
            self._builder.store(planes.spread(count).value, pointer, align=8)

    def prefetch(self) -> None:
        for offset in range(0, self._record.size, 64):
            emit_prefetch(self._builder, self._offset(offset, _WORD))

    def onward(self, count: int) -> list[Self]:
        """This record and those that follow it in its array."""
        offsets = range(0, count * self._record.size, self._record.size)
        places = (self._offset(each, ir.IntType(8)) for each in offsets)
        return [type(self)(self._builder, self._record, each) for each in places]


def circuit(function: Callable[..., Planes | None]) -> Callable[..., int]:
    """Let kernels call a circuit, with records, numbers and flags that are True or None."""

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key, metadata = function, {"target": "generic"}

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return types.int64(
                *(types.int64 if x in types.integer_domain else x for x in arguments)
            )

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def trace(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def symbol(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Record):
                return Fields(builder, kind, value)
            return Planes(builder, value) if kind == types.int64 else kind != types.none

        result = function(*map(symbol, signature.args, values))
        return result.spread(1).value if result else _WORD(0)

    infer_global(function, types.Function(Typing))
    return function  # type: ignore[return-value]
