"""The output-queued router: packets cross the switch as they come, and wait at their output.

A packet is admitted only to a slot that holds all of it. Beyond its capacity a queue has a spare
slot for each class of VCs, so one class can never shut another out, and the dependencies between
channels stay those of the routing.
"""

from nocsim_kernels.core.buffer import end_packet, front_slot, kind_of, port_of
from nocsim_kernels.core.clock import ticks
from nocsim_kernels.link.gate import input_is_open, occupy_input
from nocsim_kernels.link.signals import send_signal
from nocsim_kernels.router.allocators.arbiter import distance, enter, input_arbiter, wins
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.scheduling.pifo import next_free
from nocsim_kernels.scheduling.queue import enqueue, send_from_queue
from nocsim_kernels.scheduling.slack import waited_at_next_hop
from nocsim_kernels.state.network import CREDITS, STORING, State


@kernel
def lowest_vc(head: Record) -> int:
    return signed(head.permitted) & -signed(head.permitted)


@kernel
def has_room(queue: Record, head: Record) -> bool:
    """For a head that has somewhere to go; one that adapts may not have."""
    spare = lowest_vc(head) & ~signed(queue.classes_held)
    return bool(head.permitted and (queue.size < queue.capacity or spare))


@kernel
def admit(s: State, tile: Record, vc: int) -> None:
    q, head = s.schedule, s.vc[at(vc)]
    queue, header = q.queue[at(head.target >> s.vc_bits)], at(front_slot(s, vc))
    number = next_free(queue, q.order)
    slot = q.slot[at(number)]
    slot.descriptor, slot.header = q.descriptor[at(vc)], s.header[header]
    slot.waited = waited_at_next_hop(s, vc)
    slot.flits, slot.permitted, slot.source = 0, head.permitted, -1
    slot.spare = lowest_vc(head) if queue.size >= queue.capacity else 0
    queue.classes_held |= slot.spare
    enqueue(q, queue)
    head.target, head.stage, head.wait = number, STORING, kind_of(s, port_of(s, vc)).granted_wait
    q.storing[at(tile.storing_end)] = vc
    tile.storing_end += 1


@kernel
def store_flits(s: State, ready: int, exposed: int, now: int) -> int:
    """Each input moves one flit, for its VCs in turn. Return the number of heads now uncovered."""
    for index in range(ready):
        vc = s.contenders[at(index)]
        sender = s.vc[at(vc)]
        if (
            sender.stage == STORING
            and sender.flits
            and not sender.wait
            and input_is_open(s, vc, now)
        ):
            enter(s, input_arbiter(s, vc >> s.vc_bits), distance(vc, port_of(s, vc).vc_turn))
    moves = 0
    for index in range(ready):
        vc = s.tails[at(moves)] = s.contenders[at(index)]
        moves += wins(s, input_arbiter(s, vc >> s.vc_bits), distance(vc, port_of(s, vc).vc_turn))
    for index in range(moves):
        vc = s.arrivals[at(exposed)] = s.tails[at(index)]
        sender, port = s.vc[at(vc)], port_of(s, vc)
        sender.flits -= 1
        sender.flits_left -= 1
        sender.wait, port.vc_turn = kind_of(s, port).sent_wait, vc + 1
        s.schedule.slot[at(sender.target)].flits += 1
        send_signal(s, CREDITS, vc, now)
        occupy_input(s, vc, now)
        if sender.flits_left == 0:
            exposed += end_packet(s, vc)
    return exposed


@scheduled_only(otherwise=0)
def cross_output_queues(s: State, tile: Record, exposed: int, now: int) -> int:
    """Fill the queues and send from them. Count the heads that this adds to `arrivals`."""
    q, ready, all_exposed = s.schedule, 0, exposed
    if not q.output_queues:
        return 0
    for entry in range(tile.first_entry, tile.storing_end):
        vc = s.contenders[at(ready)] = q.storing[at(entry)]
        if s.vc[at(vc)].flits and ticks(s, vc, now):
            ready += s.vc[at(vc)].wait == 0
            s.vc[at(vc)].wait -= s.vc[at(vc)].wait > 0
    for _ in range(s.rounds):
        all_exposed = store_flits(s, ready, all_exposed, now)

    end = tile.first_entry
    for entry in range(tile.first_entry, tile.storing_end):
        vc = q.storing[at(end)] = q.storing[at(entry)]
        end += s.vc[at(vc)].stage == STORING
    tile.storing_end = end

    for port in range(tile.flits.first_port, tile.flits.stop_port):
        if q.queue[at(port)].size:
            send_from_queue(s, port, True, now)
    return all_exposed - exposed
