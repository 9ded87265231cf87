"""Releasing a message once all that it waits for has happened.

A node deals with its own messages at once. Events that others wait for pass through the outbox,
which is emptied while no tile is being stepped. Only a maximum and a count are taken of them, so
their order does not matter.
"""

from nocsim_kernels.jit import at, kernel, messages_only, signed
from nocsim_kernels.layout import Record, State
from nocsim_kernels.machine import claim
from nocsim_kernels.messages.heap import push
from nocsim_kernels.messages.layout import (
    COMPLETE,
    DELAY,
    EDGE_BITS,
    FAR,
    FAR_CYCLES,
    FAR_EVENTS,
    MERGED,
    NONE,
    Post,
)


@kernel
def outlet_of(p: Post, node: int, traffic_class: int) -> Record:
    return p.outlet[at(node), at(p.traffic_class[at(traffic_class)].place)]


@kernel
def wake(s: State, node: int, cycle: int) -> None:
    endpoint = at(s.post.host[at(node)].endpoint)
    s.due[endpoint] = min(s.due[endpoint], cycle)


@kernel
def release(s: State, number: int, cycle: int) -> None:
    """Hand a message to its source, to be sent from that cycle on."""
    message = s.post.message[at(number)]
    outlet = outlet_of(s.post, message.source, message.traffic_class)
    message.due, message.unsent, message.unarrived = cycle, message.flits, message.flits
    outlet.timeline = push(s.post.message, outlet.timeline, number)
    outlet.held += 1
    wake(s, message.source, cycle)


@kernel
def finish(p: Post, number: int, cycle: int) -> None:
    message = p.message[at(number)]
    progress, message.done = p.progress[at(message.traffic_class)], cycle
    progress.complete += 1
    progress.done_max = max(progress.done_max, cycle)


@kernel
def satisfy(p: Post, number: int, cycle: int, freed: int) -> int:
    """One thing less to wait for. If it was the last, the message joins the list `freed`."""
    waiter = p.message[at(number)]
    waiter.ready = max(waiter.ready, cycle)
    waiter.awaited -= 1
    if waiter.awaited:
        return freed
    waiter.left = freed
    return number


@kernel
def tell(p: Post, number: int, kind: int, cycle: int, freed: int) -> int:
    """Satisfy the message's edges of one kind, and extend the list `freed`."""
    message = p.message[at(number)]
    for edge in p.edge[at(message.first_edge) : at(p.message[at(number + 1)].first_edge)]:
        if edge & (1 << EDGE_BITS) - 1 == kind:
            freed = satisfy(p, signed(edge >> EDGE_BITS), cycle, freed)
    if message.far_events >> kind & 1:
        p.outbox[at(claim(p.counter, FAR_EVENTS))] = number * 2 + kind
    return freed


@kernel
def start(s: State, freed: int) -> None:
    """A delay's end is known as soon as its start is, so it needs no timer."""
    while freed != NONE:
        number, message = freed, s.post.message[at(freed)]
        freed = signed(message.left)
        if message.destination == DELAY:
            finish(s.post, number, message.ready + message.due)
            freed = tell(s.post, number, COMPLETE, message.done, freed)
        else:
            release(s, number, message.ready)


@kernel
def announce(s: State, number: int, kind: int, cycle: int) -> None:
    start(s, tell(s.post, number, kind, cycle, NONE))


@messages_only()
def empty_outbox(s: State) -> None:
    """At least every FAR_CYCLES, so that nothing is released late."""
    p = s.post
    while p.counter[MERGED] < p.counter[FAR_EVENTS]:
        number, event = divmod(signed(p.outbox[at(p.counter[MERGED])]), 2)
        p.counter[MERGED] += 1
        message = p.message[at(number)]
        cycle = message.done if event == COMPLETE else message.due
        announce(s, number, event | FAR, cycle + FAR_CYCLES)
