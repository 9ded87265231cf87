"""The list of the built-in schemes."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from numba.extending import intrinsic

from nocsim_kernels.nic.congestion import (
    credit_guided,
    dcqcn,
    grants,
    hpcc,
    mellanox_dcqcn,
    stride,
    window,
)
from nocsim_kernels.runtime.arrays import Functions, Record
from nocsim_kernels.runtime.jit import kernel

SCHEMES = (stride, credit_guided, window, grants, dcqcn, hpcc, mellanox_dcqcn)
"""The built-in schemes. A class names its scheme by the index in this list."""


@intrinsic  # type: ignore[untyped-decorator]
def read_as(typing_context: Any, record: Any, kind: Any) -> Any:
    """The bytes of a record, as a record of another kind. Never pass that out of this package."""
    assert kind.dtype.size <= record.size

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(kind.dtype))

    return kind.dtype(record, kind), generate


def _with_own_records(scheme: ModuleType) -> Callable[[Record, Record, Record], None]:
    @kernel
    def react(event: Record, pacer: Record, constants: Record) -> None:
        scheme.react(event, read_as(pacer, scheme.FLOW), read_as(constants, scheme.CONSTANTS))

    return react


REACTIONS = Functions(enumerate(map(_with_own_records, SCHEMES)))
"""The schemes' functions, compiled together so that comparing them takes one compilation."""
