"""How Python puts messages in. These run on the CPU, between steps."""

from nocsim_kernels.jit import at, entry_point
from nocsim_kernels.layout import State
from nocsim_kernels.messages.dependencies import empty_outbox, outlet_of, satisfy, start, wake
from nocsim_kernels.messages.engines import join_line
from nocsim_kernels.messages.layout import NONE


@entry_point
def begin_graphs(s: State, first: int, stop: int) -> None:
    """Each row also waits for this. Backwards, as a heap takes its least most easily."""
    for number in range(stop - 1, first - 1, -1):
        start(s, satisfy(s.post, number, 0, NONE))
    empty_outbox(s)


@entry_point
def submit(s: State, number: int, message: tuple[int, int, int, int], room: int, now: int) -> bool:
    """A host's message, unless its source holds `room` already."""
    traffic_class, source, destination, flits = message
    outlet, new = outlet_of(s.post, source, traffic_class), s.post.message[at(number)]
    if outlet.held >= room:
        return False
    new.traffic_class, new.source, new.destination = traffic_class, source, destination
    new.flits = new.unsent = new.unarrived = flits
    new.ready, outlet.held = now, outlet.held + 1
    join_line(s, outlet, number)
    wake(s, source, now)
    return True
