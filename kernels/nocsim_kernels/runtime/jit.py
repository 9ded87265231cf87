"""The decorators that own Numba's options."""

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from nocsim_kernels.runtime.compiler import LinkOnly

Function = TypeVar("Function", bound=Callable[..., Any])

at = np.uint64
"""Marks an index as unsigned, which spares Numba's test for a negative one."""
signed = cast(Callable[[Any], int], np.int64)
"""Unsigned fields stay unsigned in Numba, and a variable given both kinds becomes a float."""
unsigned = np.uint64
"""For arithmetic that wraps: LLVM takes it that signed arithmetic never overflows."""

# Kernels neither allocate nor raise, so they need no reference counts and no checks on division.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CALLED = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": LinkOnly}
_INLINED = _CALLED | {"forceinline": True}
_SIDE_PACKAGES = tuple(
    f"nocsim_kernels.{name}"
    for name in (
        "nic.messages",
        "nic.transport",
        "nic.congestion",
        "nic.arrival",
        "stats.packet_logs",
        "router.stalls",
        "router.multicast",
        "link.losses",
        "router.egress_queued.ingress",
        "router.egress_queued.egress",
        "router.egress_queued.pauses",
        "router.allocators.matching",
        "core.flow_control",
        "core.speedup",
    )
)


def kernel(function: Function) -> Function:
    """A function that only other kernels call, on the CPU or on a GPU.

    The pipeline is inlined whole. Beside it LLVM decides, as one huge function takes it minutes.
    """
    is_aside = function.__module__.startswith(_SIDE_PACKAGES)
    register_jitable(**_CALLED if is_aside else _INLINED)(function)
    return function


def cpu_kernel(function: Function) -> Function:
    """A kernel of which a GPU has its own version."""
    overload(function, jit_options=_INLINED, strict=False, target="cpu")(lambda *_: function)
    return function


def compiled_as(body: Callable[..., Any]) -> Callable[[Function], Function]:
    """For a function that has another body in kernels, where constant arguments stay constant."""

    def register(function: Function) -> Function:
        overload(function, jit_options=_INLINED, strict=False, prefer_literal=True)(lambda *_: body)
        return function

    return register


def by_type(function: Callable[..., Any]) -> Callable[[Function], Function]:
    """For what gives a function its body in kernels, from the types of the arguments."""
    register = overload(function, jit_options=_INLINED, strict=False)
    return cast(Callable[[Function], Function], register)


def _only_with(field: str, otherwise: Any = None) -> Callable[[Function], Function]:
    """A kernel that some variants leave out, so that it costs them nothing to compile or to run.

    Where this field of its first argument is None, a call is `otherwise`: a constant, or the
    function to call instead.
    """

    options = _INLINED if field == "schedule" else _CALLED

    def absent(*arguments: Any) -> Any:
        return otherwise

    def register(function: Function) -> Function:
        def choose(state: Any, *arguments: Any) -> Callable[..., Any]:
            if state[state.fields.index(field)] != numba.none:
                return function
            return otherwise if callable(otherwise) else absent

        overload(function, jit_options=options, strict=False)(choose)
        return function

    return register


full_only = partial(_only_with, "full")
"""For links that are narrow, wide, slow or faulty, and for the more general routings."""
scheduled_only = partial(_only_with, "schedule")
"""For PIFOs, output queues and reserved VCs."""
messages_only = partial(_only_with, "messages")
"""For messages, replies, multicast and nodes with several ports."""
options_only = partial(_only_with, "options")
"""For speed-up, further allocators, priority, cut-through and shared buffers."""
fabric_only = partial(_only_with, "fabric")
"""For shared-buffer switches, pauses, losses and timed changes."""
transport_only = partial(_only_with, "transport")
"""For congestion control and recovery."""
monitor_only = partial(_only_with, "monitor")
"""For telemetry."""


@cache
def sources_digest() -> str:
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def name_after_sources(function: Function) -> Function:
    """Numba's cache notices only changes to the function's own file, and not its own bounds checks.

    It names its files after the function, so the name is made to carry both.
    """
    function.__qualname__ += f"_{sources_digest()}{'_checked' if numba.config.BOUNDSCHECK else ''}"
    return function


def keep_on_disk(dispatcher: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable
        dispatcher.enable_caching()
        # Numba numbers its files, so two processes could store different variants under one name.
        files = dispatcher._cache._cache_file
        files._data_name_pattern = files._data_name_pattern.replace(
            "{", f"{uuid.uuid4().hex[:8]}.{{"
        )
    return dispatcher


def entry_point(function: Function, nogil: bool = True) -> Any:
    """A kernel that Python calls. Its machine code is kept on disk where that is possible."""
    return keep_on_disk(numba.njit(**_OPTIONS | {"nogil": nogil})(name_after_sources(function)))
