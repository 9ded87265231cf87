"""The circuit of switch allocation and traversal."""

from typing import Any, NamedTuple

from nocsim_kernels.router.vector.buffers import count_wait, joined
from nocsim_kernels.runtime.circuit import Fields, Planes, Stack, circuit, transposed, where


class Choice(NamedTuple):
    """An arbiter's choice among ports or VCs, and its turn if that choice stands."""

    chosen: Any
    turn: Any


class Crossing(NamedTuple):
    """The flit that leaves an input."""

    output_vc: Planes
    is_tail: Planes


def round_robin(requests: Any, turn: Any) -> Choice:
    """Choose the first request that has the turn, or else the first."""
    favoured = requests & turn
    candidates = favoured | requests & ~favoured.any()
    later = candidates.after()
    return Choice(candidates & ~later, later)


def ready_flits(port: Fields, toward: Stack, bidders: Planes, credited: list[Stack]) -> Planes:
    """The VCs that can send. `credited` has, for each VC, the outputs at which it has a credit."""
    holding = port.onto.any()
    port.wait = where(bidders & holding, port.granted_wait, port.wait)
    has_credit: Planes = (port.onto & Stack((toward & x).any() for x in credited)).any()
    return count_wait(port, holding & port.flits.any()) & has_credit


def allocate(ports: list[Fields], requests: list[Stack], outputs_first: bool) -> list[Stack]:
    """Match inputs to outputs in one separable pass. Both lists have a stack for each input."""
    first, second = ("out_turn", "in_turn") if outputs_first else ("in_turn", "out_turn")

    def arbitrate(bids: list[Stack], turn: str) -> list[Choice]:
        return [
            round_robin(own, getattr(port, turn)) for port, own in zip(ports, bids, strict=True)
        ]

    offers = arbitrate(transposed(requests) if outputs_first else requests, first)
    matches = arbitrate(transposed([each.chosen for each in offers]), second)
    accepted = transposed([each.chosen for each in matches])
    for port, offer, match, own in zip(ports, offers, matches, accepted, strict=True):
        setattr(port, first, where(own.any(), offer.turn, getattr(port, first)))
        setattr(port, second, match.turn | getattr(port, second) & ~match.chosen.any())
    return transposed(accepted) if outputs_first else accepted


def leave(port: Fields, ready: Stack, output: Stack, signal: Fields, marked: Fields) -> Crossing:
    """Take a flit from an input that has won `output`, and return its credit."""
    moved, turn = round_robin((ready & output).any(), port.vc_turn)
    port.vc_turn = turn | port.vc_turn & ~output.any()
    signal.credits, marked.vcs = moved, moved & port.has_head
    port.has_head &= ~moved
    port.flits -= moved
    port.flits_left -= moved
    port.wait = where(moved, port.sent_wait, port.wait)
    tail, output_vc = moved & ~port.flits_left.any(), (port.onto & moved).by_vc()
    port.toward &= ~tail
    port.onto &= ~tail
    return Crossing(output_vc, tail.any())


def send(port: Fields, winner: Stack, crossings: list[Crossing], signal: Fields) -> None:
    """Put the flit of the input `winner` on an output's link."""
    sent = signal.flits = (winner & Stack(x.output_vc for x in crossings)).any()
    port.credits -= sent
    port.releasing |= sent & (winner & Stack(x.is_tail for x in crossings)).any()


@circuit
def cross_switch(
    first_port: Fields,
    first_signal: Fields,
    first_marked: Fields,
    crosspoints: Planes,
    outputs_first: bool,
    gated: bool,
) -> None:
    """Move flits. The heads that have bid for VCs are marked; mark those that leave instead."""
    radix = len(first_port.toward)
    ports, signals, marks = (x.onward(radix) for x in (first_port, first_signal, first_marked))
    credited = transposed([Stack(x.credits.any() & (~x.busy if gated else -1)) for x in ports])
    ready = []
    for number, (port, marked) in enumerate(zip(ports, marks, strict=True)):
        toward = port.toward & joined(crosspoints, number, radix)
        ready.append(toward & ready_flits(port, toward, marked.vcs, credited))
    grants = allocate(ports, [Stack(vcs.any() for vcs in each) for each in ready], outputs_first)
    crossings = [leave(*each) for each in zip(ports, ready, grants, signals, marks, strict=True)]
    for port, winner, signal in zip(ports, transposed(grants), signals, strict=True):
        send(port, winner, crossings, signal)


@circuit
def send_nothing(first_port: Fields, first_signal: Fields) -> None:
    for signal in first_signal.onward(len(first_port.toward)):
        signal.flits = signal.credits = 0
