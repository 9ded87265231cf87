"""Entry points by which Python adds messages. They run on the CPU, between steps."""

from nocsim_kernels.nic.messages.dependencies import (
    empty_outbox,
    satisfy,
    send_queue_of,
    start,
    wake,
)
from nocsim_kernels.nic.messages.engines import join_line
from nocsim_kernels.runtime.jit import at, entry_point
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State


@entry_point
def begin_graphs(s: State, first: int, stop: int) -> None:
    """Start the messages that have no dependencies, last first, which is quickest for a heap."""
    for number in range(stop - 1, first - 1, -1):
        start(s, satisfy(s.messages, number, 0, NONE))
    empty_outbox(s)


@entry_point
def submit(s: State, number: int, message: tuple[int, int, int, int], room: int, now: int) -> bool:
    """Queue a host's message. Return False if its source already holds `room` messages."""
    traffic_class, source, destination, flits = message
    send_queue, new = (
        send_queue_of(s.messages, source, traffic_class),
        s.messages.message[at(number)],
    )
    if send_queue.held >= room:
        return False
    new.traffic_class, new.source, new.destination = traffic_class, source, destination
    new.flits = new.unsent = new.unarrived = flits
    new.ready, send_queue.held = now, send_queue.held + 1
    join_line(s, send_queue, number)
    wake(s, source, now)
    return True
