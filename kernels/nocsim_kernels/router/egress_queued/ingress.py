"""Into a shared-buffer switch: each flit goes straight to its packet's slot, and no head blocks."""

from nocsim_kernels.core.buffer import front_slot, kind_of, pop_header, port_of, sort_arrivals
from nocsim_kernels.core.flow_control import rules_of
from nocsim_kernels.core.terminals import plane_start
from nocsim_kernels.link.losses import is_lost, lose_flit
from nocsim_kernels.router.egress_queued.pauses import charge, switch_of
from nocsim_kernels.router.route import route
from nocsim_kernels.routing.choice import toss
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.bits import trailing_zeros
from nocsim_kernels.runtime.jit import at, fabric_only, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State


@kernel
def emptiest_port(s: State, router: int, header: Record, options: int) -> int:
    """Of those that the routing has just listed. Between equals, a coin decides."""
    first, best = toss(s.routing, header, router, options), signed(NONE)
    for place in range(first, first + options):
        port = s.routing.option[at(place % options)].port + plane_start(s, header)
        if best == NONE or s.fabric.port[at(port)].queued < s.fabric.port[at(best)].queued:
            best = port
    return best


@kernel
def output_vc(s: State, vc: int, header: Record) -> int:
    options, head = route(s, vc, header), s.vc[at(vc)]
    if s.fabric.adapts and options > 1:
        head.target = emptiest_port(s, port_of(s, vc).router, header, options) << s.vc_bits
    return signed(head.target) + trailing_zeros(signed(head.permitted))


@kernel
def take_slot(s: State, switch: Record) -> int:
    number = signed(switch.spare)
    if number == NONE:
        switch.fresh += 1
        return signed(switch.fresh - 1)
    switch.spare = s.fabric.slot[at(number)].next
    return number


@kernel
def admit(s: State, vc: int, header: Record, now: int) -> int:
    """Return its slot. A packet that comes slower than it would leave is stored whole first."""
    f, port, number = s.fabric, port_of(s, vc), take_slot(s, switch_of(s, vc))
    slot, f.header[at(number)] = f.slot[at(number)], header
    slot.inlet, slot.target, slot.flits_left = vc, output_vc(s, vc, header), header.flits
    slot.ready = now + kind_of(s, port).routed_wait
    flit_time = kind_of(s, s.port[at(port.peer)]).output_time
    keeps_up = flit_time <= kind_of(s, port_of(s, slot.target)).output_time
    slot.cuts_through = keeps_up and not rules_of(s, vc >> s.vc_bits).stores
    f.port[at(slot.target >> s.vc_bits)].queued += header.flits
    f.queue[at(slot.target)].flits += header.flits
    return number


@kernel
def enqueue(s: State, number: int, now: int) -> None:
    f, slot = s.fabric, s.fabric.slot[at(number)]
    queue, slot.next = f.queue[at(slot.target)], NONE
    slot.ready = max(slot.ready, now) + kind_of(s, port_of(s, slot.inlet)).granted_wait
    if queue.first == NONE:
        queue.first = number
    else:
        f.slot[at(queue.last)].next = number
    queue.last = number


@kernel
def store_flit(s: State, vc: int, now: int) -> None:
    inlet = s.fabric.inlet[at(vc)]
    is_head = inlet.flits_left == 0
    if is_head:
        header = s.header[at(front_slot(s, vc))]
        inlet.flits_left, inlet.traffic_class = header.flits, header.traffic_class
        overflows = inlet.pausing and inlet.held + header.flits > inlet.limit
        inlet.slot = NONE if overflows or is_lost(s, vc, header) else admit(s, vc, header, now)
        pop_header(s, vc)
    inlet.flits_left -= 1
    if inlet.slot == NONE:
        lose_flit(s, vc, inlet.traffic_class, inlet.flits_left == 0, now)
        return
    slot = s.fabric.slot[at(inlet.slot)]
    slot.flits += 1
    charge(s, vc, now)
    if is_head if slot.cuts_through else inlet.flits_left == 0:
        enqueue(s, inlet.slot, now)


@fabric_only(otherwise=0)
def store_in_switches(s: State, arrived: int, now: int) -> int:
    """Take the flits that are for such switches out of `arrivals`, and count them."""
    if not len(s.fabric.switch):
        return 0
    sort_arrivals(s, arrived)
    kept = 0
    for index in range(arrived):
        vc = s.arrivals[at(kept)] = s.arrivals[at(index)]
        if s.fabric.port[at(vc >> s.vc_bits)].switch == NONE:
            kept += 1
        else:
            store_flit(s, signed(vc), now)
    return arrived - kept
