"""Requests and replies. One message is first the one and then the other, and is then used again.

A node has as many of them as it may have requests open.
"""

from nocsim_kernels.clock import in_window
from nocsim_kernels.histogram import bucket
from nocsim_kernels.jit import at, kernel, signed
from nocsim_kernels.layout import Record, State
from nocsim_kernels.machine import add
from nocsim_kernels.messages.dependencies import outlet_of, release, wake
from nocsim_kernels.messages.layout import NONE
from nocsim_kernels.source import choose_destination, oldest_packet, packet_length


@kernel
def open_requests(s: State, outlet: Record, index: int, node: int, now: int) -> None:
    """Make requests of the packets that a random source has created."""
    p, source = s.post, s.source[at(index)]
    pauses, host = p.traffic_class[at(source.traffic_class)].pauses, p.host[at(node)]
    while source.backlog:
        is_full = outlet.spare == NONE or host.open_requests == p.most_open
        if is_full and not pauses:
            return
        created = oldest_packet(s, index, node)
        flits = packet_length(s, source, node, created)
        if is_full:
            s.tally[at(source.traffic_class)].packets_created -= 1
            s.tally[at(source.traffic_class)].flits_created -= flits
            continue
        number, request = signed(outlet.spare), p.message[at(outlet.spare)]
        outlet.spare, request.ready, p.asked[at(number)] = request.left, created, created
        request.source, request.destination = node, choose_destination(s, source, node, created)
        request.flits, request.traffic_class = flits, source.traffic_class
        host.open_requests += 1
        host.requests_made += 1
        release(s, number, max(request.done, now))


@kernel
def reply_flits(s: State, request: Record) -> int:
    replies = s.post.traffic_class[at(request.traffic_class)].partner
    return signed(s.traffic_class[at(replies)].packet_flits)


@kernel
def answer(s: State, number: int, cycle: int) -> None:
    message = s.post.message[at(number)]
    own, message.flits = s.post.traffic_class[at(message.traffic_class)], reply_flits(s, message)
    message.source, message.destination = message.destination, message.source
    message.traffic_class, message.ready = own.partner, cycle + own.service_cycles
    release(s, number, message.ready + (not s.post.interleaves))


@kernel
def close_request(s: State, number: int, cycle: int, now: int) -> None:
    p, reply = s.post, s.post.message[at(number)]
    outlet = outlet_of(p, reply.destination, p.traffic_class[at(reply.traffic_class)].partner)
    reply.done, reply.left, outlet.spare = cycle, outlet.spare, number
    p.host[at(reply.destination)].open_requests -= 1
    wake(s, reply.destination, now)
    if in_window(s, reply.ready):
        progress, round_trip = p.progress[at(reply.traffic_class)], cycle - p.asked[at(number)]
        progress.round_trip_sum += round_trip
        progress.round_trip_max = max(progress.round_trip_max, round_trip)
        add(p.round_trip_histogram[at(reply.traffic_class)], bucket(min(round_trip, 2**32 - 1)), 1)
