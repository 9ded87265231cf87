"""The circuit of switch allocation and traversal."""

from typing import Any, NamedTuple

from nocsim_kernels.router.vector.buffers import count_wait
from nocsim_kernels.runtime.circuit import Fields, Planes, Stack, circuit, transposed, where


class Crossing(NamedTuple):
    """The flit that leaves an input."""

    output_vc: Planes
    is_tail: Planes


def round_robin(requests: Any, turn: Any) -> Any:
    """Of the requests of ports or of VCs, the first that has the turn, or else the first."""
    favoured = requests & turn
    candidates = favoured | requests & ~favoured.any()
    return candidates & ~candidates.after()


def next_turn(granted: Any, turn: Any) -> Any:
    return granted.after() | turn & ~granted.any()


def ready_flits(port: Fields, bidders: Planes, credited: list[Stack]) -> Planes:
    """The VCs that can send. `credited` has, for each VC, the outputs at which it has a credit."""
    holding = port.onto.any()
    port.wait = where(bidders & holding, port.granted_wait, port.wait)
    has_credit: Planes = (port.onto & Stack((port.toward & x).any() for x in credited)).any()
    return count_wait(port, holding & port.flits.any()) & has_credit


def allocate(ports: list[Fields], requests: list[Stack], outputs_first: bool) -> list[Stack]:
    """Match inputs to outputs in one separable pass. Both lists have a stack for each input."""

    def at_inputs(bids: list[Stack]) -> list[Stack]:
        return [round_robin(own, port.in_turn) for port, own in zip(ports, bids, strict=True)]

    def at_outputs(bids: list[Stack]) -> list[Stack]:
        by_output = zip(ports, transposed(bids), strict=True)
        return transposed([round_robin(own, port.out_turn) for port, own in by_output])

    return at_inputs(at_outputs(requests)) if outputs_first else at_outputs(at_inputs(requests))


def leave(port: Fields, ready: Planes, output: Stack, signal: Fields, marked: Fields) -> Crossing:
    """Take a flit from an input that has won `output`, and return its credit."""
    moved = signal.credits = round_robin(ready & (port.toward & output).any(), port.vc_turn)
    port.in_turn, port.vc_turn = next_turn(output, port.in_turn), next_turn(moved, port.vc_turn)
    port.flits -= moved
    port.flits_left -= moved
    port.wait = where(moved, port.sent_wait, port.wait)
    marked.vcs = moved & port.has_head
    port.has_head &= ~moved
    tail, output_vc = moved & ~port.flits_left.any(), (port.onto & moved).by_vc()
    port.toward &= ~tail
    port.onto &= ~tail
    return Crossing(output_vc, tail.any())


def send(port: Fields, winner: Stack, crossings: list[Crossing], signal: Fields) -> None:
    """Put the flit of the input `winner` on an output's link."""
    sent = signal.flits = (winner & Stack(x.output_vc for x in crossings)).any()
    port.out_turn = next_turn(winner, port.out_turn)
    port.credits -= sent
    port.releasing |= sent & (winner & Stack(x.is_tail for x in crossings)).any()


@circuit
def cross_switch(
    first_port: Fields, first_signal: Fields, first_marked: Fields, outputs_first: bool, gated: bool
) -> None:
    """Move flits. The heads that have bid for VCs are marked; mark those that leave instead."""
    radix = len(first_port.toward)
    ports, signals, marks = (x.onward(radix) for x in (first_port, first_signal, first_marked))
    credited = transposed([Stack(x.credits.any() & (~x.busy if gated else -1)) for x in ports])
    ready = [ready_flits(x, marked.vcs, credited) for x, marked in zip(ports, marks, strict=True)]
    wanted = (port.toward & vcs for port, vcs in zip(ports, ready, strict=True))
    grants = allocate(ports, [Stack(vcs.any() for vcs in each) for each in wanted], outputs_first)
    crossings = [leave(*each) for each in zip(ports, ready, grants, signals, marks, strict=True)]
    for port, winner, signal in zip(ports, transposed(grants), signals, strict=True):
        send(port, winner, crossings, signal)


@circuit
def send_nothing(first_port: Fields, first_signal: Fields) -> None:
    for signal in first_signal.onward(len(first_port.toward)):
        signal.flits = signal.credits = 0
