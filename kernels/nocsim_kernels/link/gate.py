"""Gates: they hold each port to its link's bandwidth, where that is not one flit a cycle."""

from nocsim_kernels.core.buffer import kind_of, port_of
from nocsim_kernels.core.clock import last_edge, ticks
from nocsim_kernels.core.speedup import outruns_links
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, gates_only, kernel, retries_only
from nocsim_kernels.state.network import State


@kernel
def has_time(opens: int, kind: Record, now: int) -> bool:
    return bool(opens < last_edge(kind, now) + kind.period)


@kernel
def wire_is_free(s: State, vc: int, now: int) -> bool:
    opens = s.gate[at(vc >> s.vc_bits)].output_opens
    return ticks(s, vc, now) and has_time(opens, kind_of(s, port_of(s, vc)), now)


@gates_only(otherwise=True)
def output_is_open(s: State, vc: int, now: int) -> bool:
    """Whether the link can take a new flit. With retry, that waits for room and for any replay."""
    if not len(s.gate):
        return True
    return not awaits_retry(s, vc) and wire_is_free(s, vc, now)


@retries_only(otherwise=False)
def awaits_retry(s: State, vc: int) -> bool:
    if not kind_of(s, port_of(s, vc)).retries:
        return False
    link = s.retry[at(s.retry_of[at(vc >> s.vc_bits)])]
    return bool(link.sent < link.accepted or link.accepted - link.acknowledged == link.size)


@gates_only(otherwise=True)
def input_is_open(s: State, vc: int, now: int) -> bool:
    if not len(s.gate):
        return True
    return has_time(s.gate[at(vc >> s.vc_bits)].input_opens, kind_of(s, port_of(s, vc)), now)


@gates_only()
def occupy_output(s: State, vc: int, now: int) -> None:
    if len(s.gate):
        gate, kind = s.gate[at(vc >> s.vc_bits)], kind_of(s, port_of(s, vc))
        gate.output_opens = max(gate.output_opens, last_edge(kind, now)) + kind.output_time


@gates_only()
def occupy_input(s: State, vc: int, now: int) -> None:
    if len(s.gate):
        gate, kind = s.gate[at(vc >> s.vc_bits)], kind_of(s, port_of(s, vc))
        gate.input_opens = max(gate.input_opens, last_edge(kind, now)) + kind.input_time


@kernel
def gates_are_open(s: State, vc: int, now: int) -> bool:
    """Whether an input VC's port and its output both have the bandwidth for a flit."""
    if outruns_links(s):
        return True
    return input_is_open(s, vc, now) and output_is_open(s, s.vc[at(vc)].target, now)
