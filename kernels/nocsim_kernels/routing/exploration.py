"""Exploring all that a user's routing function can offer, to prove that it cannot deadlock.

A position is where a packet may be, with all that the function can know of its past. At each, the
function is called with every answer that `router.credits` and `router.random` could give.
"""

from typing import NamedTuple

from nocsim_kernels.core.random import mix
from nocsim_kernels.routing.choice import has_arrived
from nocsim_kernels.routing.function import call_function, has_failed
from nocsim_kernels.runtime.arrays import Array, Record, record
from nocsim_kernels.runtime.bits import trailing_zeros
from nocsim_kernels.runtime.jit import at, entry_point, kernel, signed
from nocsim_kernels.state.routing import ANY_VC, FRESH, Routing

POSITION = record(in_port="i8", vcs="i8", word="i8", hops="i8", source="i8", search="i8")


class Exploration(NamedTuple):
    peer: Array
    router_of: Array
    tells_vcs: bool  # the function reads `in_vc`
    tells_hops: bool
    seen: Array  # a hash table of positions, whose length is a power of two
    stack: Array  # places in that table
    depends: Array  # [input port, VC, output port within the router]: the VCs that it may wait for
    budget: Array  # one number: the calls that may still be made. It ends below 0 if any is missing


@kernel
def visit(
    e: Exploration, in_port: int, vcs: int, word: int, hops: int, last: Record, size: int
) -> int:
    """Put a position on a stack of that size unless it has been seen, and return the new size."""
    place = in_port + mix(word ^ hops << 32 ^ mix(vcs))
    for probe in range(min(len(e.seen), 64)):
        index = place + probe * probe & len(e.seen) - 1
        old = e.seen[at(index)]
        if old.search != last.search:
            old.in_port, old.vcs, old.word, old.hops = in_port, vcs, word, hops
            old.source, old.search, e.stack[at(size)] = last.source, last.search, index
            return size + 1
        if old.in_port == in_port and old.vcs == vcs and old.word == word and old.hops == hops:
            return size
    e.budget[0] = -1
    return size


@kernel
def next_answers(r: Routing, e: Exploration) -> bool:
    """Advance to the next combination of answers. After the last, zero them and return False."""
    asked, questions = r.function.asked, r.call[0].questions
    e.budget[0] = -1 if questions > len(asked) else e.budget[0] - 1
    for place in range(min(questions, len(asked)) - 1, -1, -1):
        asked[place].answer = (asked[place].answer + 1) % asked[place].answers
        if asked[place].answer:
            return True
    return False


@kernel
def leave(r: Routing, e: Exploration, router: int, here: Record, header: Record, size: int) -> int:
    """Note what a packet may wait for at a position, and put those that follow on the stack."""
    if has_arrived(r, router, here.in_port, signed(header.destination)):
        return size
    counted = r.function.escape_vcs or ANY_VC
    while e.budget[0] >= 0 and not has_failed(r):
        header.source, header.word, header.hops = here.source, here.word, here.hops
        for place in range(
            call_function(r, router, here.in_port, trailing_zeros(here.vcs), header)
        ):
            port, vcs = r.option[at(place)].port, r.option[at(place)].vcs
            vcs &= r.function.link[at(port)].vcs
            for vc in range(e.depends.shape[1] * (here.in_port != FRESH)):
                if (here.vcs & counted) >> vc & 1:
                    e.depends[here.in_port, vc, port - r.router[at(router)].first_port] |= (
                        vcs & counted
                    )
            while vcs:
                taken = vcs & -vcs if e.tells_vcs else vcs
                hops = here.hops + 1 if e.tells_hops else 1
                size = visit(
                    e, signed(e.peer[at(port)]), taken, signed(header.word), hops, here, size
                )
                vcs &= ~taken
        if not next_answers(r, e):
            break
    return size


@entry_point
def explore(r: Routing, e: Exploration, headers: Array, starts: Array) -> None:
    """Follow packets like the first header from `starts`. A search visits each position once."""
    for start in starts:
        size = leave(r, e, signed(r.node[at(start.source)].router), start, headers[0], 0)
        while size:
            here = e.seen[at(e.stack[at(size - 1)])]
            size = leave(r, e, signed(e.router_of[at(here.in_port)]), here, headers[0], size - 1)
