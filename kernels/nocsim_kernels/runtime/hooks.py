"""Calling a user's function, which is compiled apart, so that an edit never recompiles the kernels.

A site is a named tuple of the state with the fields `hooks` and `call`. A kernel fills `call[0]`,
calls `call_hook`, and reads the answer from the same record. `call[1]` is for the error message.
A CPU calls the function by its address. A GPU cannot, so there it is linked in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core.cpu import CPUContext
from numba.extending import intrinsic, overload

from nocsim_kernels.runtime.arrays import (
    Array,
    Counts,
    Functions,
    PythonOnly,
    Record,
    Scratch,
    record,
)
from nocsim_kernels.runtime.jit import Function, at, dispatch, kernel
from nocsim_kernels.runtime.view import ViewType, read_field, view_of

HOOK = record(address="i8", first_parameter="i8", first_count="i8")


_BARE = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class Hooks(NamedTuple):
    """The user's functions at one site."""

    loaded: PythonOnly
    linked: Functions | None
    hook: Array
    parameters: Array  # for each function an arena, which begins with the table of its leaves
    counts: Counts
    failed: Scratch  # 1 + the number of the first function whose call failed, or 0


def whose(router: int, now: int, packet: Record) -> str:
    """Describe where, when and for which packet a call was made. A node's router is -1."""
    owner = f"router {router}" if router >= 0 else "its source"
    when = f"at cycle {now:,}" if now >= 0 else "before the run"
    return f"at {owner} {when}, for a packet from {packet.source} to {packet.destination}"


class Interface(NamedTuple):
    """How a site calls its functions. The two kernels are compiled with each, floats and all."""

    takes: tuple[str, ...]
    """The names of the arguments, as the docs give them."""
    arguments: Callable[[Any], tuple[Any, ...]]
    """A function that makes the arguments from the site. It is marked with `hook_arguments`."""
    after: Callable[[Any, Any], None]
    """A kernel that takes the site and what the function returned. It may `fail`."""
    place: Callable[[Record], str]
    """A function that says where and when a call was made."""
    returns_integer: bool = False


def hook_arguments(function: Function) -> Function:
    """Marks the function that makes a hook's arguments, as no kernel can return several records."""
    overload(function, inline="always", jit_options=_BARE, strict=False)(lambda *_: function)
    return function


class IllegalAnswer(Exception):
    pass


def fail(complaint: str, *values: Any) -> None:
    """Refuse a function's answer. The values fill the complaint when Python repeats the call."""
    raise IllegalAnswer(complaint.format(*values))


@overload(fail, strict=False, jit_options=_BARE)  # type: ignore[untyped-decorator]
def _fail(*_: Any) -> Callable[..., None]:
    def without_words(complaint: str, *values: Any) -> None:
        raise IllegalAnswer

    return without_words


@kernel
def call_hook(site: Any, number: int) -> bool:
    """Call a hook, and return whether it succeeded. After a failure, this thread calls no more."""
    if not site.hooks.failed[0]:
        site.call[1] = site.call[0]
        try_hook(site, number)
    return not site.hooks.failed[0]


@kernel
def try_hook(site: Any, number: int) -> None:
    """Call a hook without saving `call[1]`, which is quicker, for a site that can fill it later."""
    if _went_wrong(site, number, site.hooks.hook[at(number)].address):
        site.hooks.failed[0] = number + 1


@intrinsic  # type: ignore[untyped-decorator]
def _went_wrong(typing_context: Any, site: Any, number: Any, address: Any) -> Any:
    entry, linked = types.none(site, types.int64), site.fields["hooks"][0].fields["linked"][0]

    def by_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not isinstance(context, CPUContext):  # a site on a GPU that has no functions
            return context.get_constant(types.boolean, False)
        kind = context.call_conv.get_function_type(types.none, entry.args)
        callee, values = builder.inttoptr(arguments[2], kind.as_pointer()), arguments[:2]
        status, _ = context.call_conv.call_function(builder, callee, types.none, entry.args, values)
        return status.is_error

    def by_name(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        from unittest.mock import patch

        functions = linked.functions
        with patch.object(type(context), "enable_boundscheck", True):  # CUDA has no option for it
            own = context.compile_subroutine(
                builder, lambda s, n: dispatch(functions, n, s, n), entry, caching=False
            )
        status, _ = context.call_internal_no_propagate(builder, own.fndesc, entry, arguments[:2])
        return status.is_error

    return types.boolean(
        site, types.int64, types.int64
    ), by_address if linked == types.none else by_name


def further_arguments(names: list[str], parameters: ViewType, counters: np.dtype[np.void]) -> Any:
    """A kernel of the site's `hooks` and a number, which gives that function's named arguments."""
    kinds = [from_dtype(counters) if x == "counters" else parameters.fields[x][0] for x in names]

    def declare(typing_context: Any, table: Any, counts: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            starts = (
                context.make_array(x)(context, builder, y).data
                for x, y in zip(signature.args, arguments, strict=True)
            )
            words, own = starts
            view = view_of(builder, words, words, words.type.pointee(0))
            values = [
                builder.bitcast(own, context.get_value_type(kind))
                if name == "counters"
                else read_field(context, builder, parameters, view, name)
                for name, kind in zip(names, kinds, strict=True)
            ]
            return context.make_tuple(builder, signature.return_type, values)

        return types.Tuple(kinds)(table, counts), generate

    read = intrinsic(declare)

    def of(hooks: Hooks, number: int) -> Any:
        own = hooks.hook[at(number)]
        return read(hooks.parameters[own.first_parameter :], hooks.counts[own.first_count :])

    return hook_arguments(of)
