"""The outputs of an egress-queued router: each sends from its queue, and reports its length."""

from nocsim_kernels.core.buffer import kind_of
from nocsim_kernels.core.clock import in_window
from nocsim_kernels.nic.congestion.dcqcn import mark, marking_chance
from nocsim_kernels.nic.congestion.hpcc import stamp
from nocsim_kernels.router.egress_queued.output_queue import leave_output_queue
from nocsim_kernels.router.egress_queued.shared_buffer import leave_shared_buffer
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import (
    at,
    egress_queued_only,
    fabric_only,
    kernel,
    signed,
    transport_only,
)
from nocsim_kernels.scheduling.queue import class_vc, pick, send_from_slot
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State


@transport_only()
def signal_congestion(s: State, slot: Record, now: int) -> None:
    """Mark or stamp a departing head with the length of the queue behind it."""
    header, port = slot.header, signed(slot.port)
    own = s.transport.traffic_class[at(header.traffic_class)]
    if own.marks:
        behind = signed(s.egress.class_flits[at(class_vc(s, slot))] - slot.flits_left)
        marking = s.transport.marking[at(header.traffic_class), at(s.port[at(port)].kind)]
        mark(s.routing, header, port, marking_chance(marking, behind), now)
    if own.stamps:
        behind = -signed(slot.flits_left)
        for vc in range(port << s.vc_bits, port + 1 << s.vc_bits):
            behind += signed(s.egress.class_flits[at(vc)])
        stamp(header, port, s.port[at(port)], behind, now)


@fabric_only()
def measure_queue(s: State, port: int, now: int) -> None:
    if s.fabric.measures_queues and in_window(s, now):
        counts, flits = s.fabric.port[at(port)], s.egress.queue[at(port)].flits
        counts.queue_sum += flits
        counts.queue_max = max(counts.queue_max, flits)


@kernel
def serve_output(s: State, port: int, now: int) -> None:
    for _ in range(kind_of(s, s.port[at(port)]).rounds):
        number = pick(s, port, True, now)
        if number == NONE:
            break
        if s.egress.slot[at(number)].vc == NONE:
            signal_congestion(s, s.egress.slot[at(number)], now)
        send_from_slot(s, number, now)
        if s.egress.queue[at(port)].shared:
            leave_shared_buffer(s, number, now)
        else:
            leave_output_queue(s, number)
    measure_queue(s, port, now)


@egress_queued_only()
def send_from_queues(s: State, tile: Record, now: int) -> None:
    if not s.egress_queued:
        return
    for port in range(tile.flits.first_port, tile.flits.stop_port):
        if s.egress.queue[at(port)].flits:
            serve_output(s, signed(port), now)
