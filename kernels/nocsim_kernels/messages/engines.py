"""Engines: each takes a ready message, spends a while on it, and cuts it into packets.

A node's busy engines take turns, packet by packet.
"""

from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import Record, State
from nocsim_kernels.messages.costs import access
from nocsim_kernels.messages.dependencies import announce
from nocsim_kernels.messages.heap import first_due, push, without_top
from nocsim_kernels.messages.layout import NONE, REPLIES, REQUESTS, SENT, Post


@kernel
def count_created(s: State, message: Record) -> None:
    tally, own = s.tally[at(message.traffic_class)], s.post.traffic_class[at(message.traffic_class)]
    if own.feed != REQUESTS:  # their random process has counted those
        packets = -(-message.flits // s.traffic_class[at(message.traffic_class)].packet_flits)
        tally.packets_created += packets
        tally.flits_created += message.flits + packets * own.header_flits


@kernel
def line_up(s: State, outlet: Record, now: int) -> None:
    """Move the messages that have become ready from the timeline to the list."""
    message = s.post.message
    while first_due(message, outlet.timeline) <= now:
        number, outlet.timeline = outlet.timeline, without_top(message, outlet.timeline)
        count_created(s, message[at(number)])
        message[at(number)].left = NONE
        if outlet.first_waiting == NONE:
            outlet.first_waiting = number
        else:
            message[at(outlet.last_waiting)].left = number
        outlet.last_waiting = number


@kernel
def employ_engines(p: Post, outlet: Record, now: int) -> None:
    while outlet.idle_engines and outlet.first_waiting != NONE:
        number = outlet.first_waiting
        outlet.first_waiting = p.message[at(number)].left
        outlet.idle_engines -= 1
        p.message[at(number)].due = now + p.send_cycles
        outlet.sending = push(p.message, outlet.sending, number)


@kernel
def next_work(p: Post, outlet: Record) -> int:
    return min(first_due(p.message, outlet.timeline), first_due(p.message, outlet.sending))


@kernel
def cut_packet(s: State, outlet: Record, header: Record, now: int) -> int:
    """Fill a header from the message whose turn it is. Return when that became ready."""
    p, number = s.post, signed(outlet.sending)
    message, outlet.sending = p.message[at(number)], without_top(p.message, number)
    own, ready = p.traffic_class[at(message.traffic_class)], signed(message.ready)
    flits = min(message.unsent, s.traffic_class[at(message.traffic_class)].packet_flits)
    is_multicast = number < len(p.root) and p.root[at(number)]
    header.destination = p.root[at(number)] if is_multicast else message.destination
    header.flits, header.message = flits + own.header_flits, number
    message.unsent -= flits
    message.due = now if own.feed == REPLIES else access(p, message.source, flits, now)
    if message.unsent:
        outlet.sending = push(p.message, outlet.sending, number)
    else:
        outlet.idle_engines += 1
        outlet.held -= 1
        announce(s, number, SENT, message.due)
        employ_engines(p, outlet, message.due)
    return ready
