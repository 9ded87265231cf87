"""A node's PIFO. It holds the oldest few packets of each class; the rest wait unranked."""

from nocsim_kernels.core.flow_control import own_lane
from nocsim_kernels.nic.congestion.throttle import held_until
from nocsim_kernels.nic.packetizer import has_packet, take_packet
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, scheduled_only
from nocsim_kernels.scheduling.descriptors import issue
from nocsim_kernels.scheduling.pifo import next_free
from nocsim_kernels.scheduling.queue import enqueue, send_from_queue
from nocsim_kernels.scheduling.slack import pass_on
from nocsim_kernels.state.network import State


@scheduled_only(otherwise=False)
def sent_by_rank(s: State, endpoint: Record, port: int, now: int) -> bool:
    """Fill the node's PIFO and send from it. Return False if it has none."""
    q = s.schedule
    queue = q.queue[at(port)]
    if not queue.capacity:
        return False
    window = q.scheduler[at(queue.scheduler)].window
    for index in range(endpoint.first_source, endpoint.first_source + endpoint.sources):
        while q.queued[at(index)] < window and has_packet(s, endpoint, index, now):
            slot = q.slot[at(next_free(queue, q.order))]
            created = take_packet(s, endpoint, index, slot.header, now)
            slot.waited, slot.source, slot.flits = now - created, index, slot.header.flits
            vcs = q.traffic_class[at(slot.header.traffic_class)].vcs
            slot.permitted = own_lane(s, slot.header.traffic_class, port, vcs)
            issue(s, slot.descriptor, port, slot.header, slot.waited, now)
            enqueue(q, queue)
            q.queued[at(index)] += 1
    send_from_queue(s, port, s.sources_open and now >= held_until(s), now)
    return True


@scheduled_only(otherwise=False)
def has_queued(s: State, port: int) -> bool:
    return bool(s.schedule.queue[at(port)].size)


@scheduled_only()
def note_injection(s: State, header_slot: int, waited: int) -> None:
    """For a packet that leaves a node without a PIFO."""
    pass_on(s, header_slot, waited)
