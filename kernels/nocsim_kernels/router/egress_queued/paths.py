"""Adaptive paths: of the outputs that routing holds equal, a packet takes the shortest queue."""

from nocsim_kernels.core.buffer import port_of
from nocsim_kernels.core.terminals import plane_start
from nocsim_kernels.routing.choice import toss
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, egress_queued_only, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State


@egress_queued_only()
def take_shortest_queue(s: State, vc: int, header: Record, options: int) -> None:
    """Among the options that the routing has just listed. Between equals, a coin decides."""
    queues = s.egress.queue
    if not (s.egress.adapts and options > 1):
        return
    if not (queues[at(vc >> s.vc_bits)].shared or queues[at(vc >> s.vc_bits)].places):
        return
    first, best = toss(s.routing, header, port_of(s, vc).router, options), signed(NONE)
    for place in range(first, first + options):
        port = s.routing.option[at(place % options)].port + plane_start(s, header)
        if best == NONE or queues[at(port)].flits < queues[at(best)].flits:
            best = port
    s.vc[at(vc)].target = best << s.vc_bits
