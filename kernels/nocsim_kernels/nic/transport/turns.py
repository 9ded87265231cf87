"""Which of a node's open flows sends next.

Feedback moves a flow's next packet either way in time, so each change to a flow files it again in
its node's heaps. A measured timeout moves with the node's round trip, for all its flows at once.
Those are therefore kept by when their timers began, in a heap for each number of doublings.
"""

from nocsim_kernels.nic.congestion.pacer import next_time
from nocsim_kernels.nic.transport.flows import class_of, entry_of, flow_of, owner_of, pacer_of
from nocsim_kernels.nic.transport.heaps import least_key, move, top_of
from nocsim_kernels.nic.transport.multicast import is_further_copy
from nocsim_kernels.nic.transport.recovery import (
    doubled,
    has_data,
    is_measured,
    measured_wait,
    suspect_lost_at,
    timeout_at,
)
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, signed
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import NEVER, TIME_BITS, State
from nocsim_kernels.state.transport import MOST_DOUBLINGS, SENDING, TIMEOUT, TIMER


@kernel
def sending_keys(s: State, flow_list: Record, number: int, now: int) -> tuple[int, int]:
    """When an open flow's next packet may begin, and when its measured timeout began; or NEVER."""
    own, flow, pacer = class_of(s, number), flow_of(s, number), pacer_of(s, number)
    if has_data(flow, s.messages.message[at(number)]):
        return signed(max(flow.next_time, next_time(pacer)) + (flow.sent > 0)), signed(NEVER)
    is_paused = not pacer.window and flow.sent == flow.acknowledged and pacer.timer != NEVER
    awaits_tree = is_further_copy(s, number) and s.messages.message[at(number)].unsent != 0
    if is_paused or awaits_tree or now < own.recovers_from:
        return signed(NEVER), signed(NEVER)
    if is_measured(own, flow):
        cycle, since = suspect_lost_at(flow), signed(flow.timer_from)
    else:
        cycle, since = timeout_at(own, flow_list, flow, now), signed(NEVER)
    return signed(NEVER if cycle == NEVER else cycle << TIME_BITS), since


@kernel
def file_flow(s: State, flow_list: Record, number: int, now: int) -> None:
    """Give a flow that has changed its places in the heaps, or close it if it is over."""
    flow, entry, heaps = flow_of(s, number), s.transport.entry, signed(flow_list.first_heap)
    done = flow.acknowledged if now >= class_of(s, number).recovers_from else flow.sent
    flow.is_open &= done < s.messages.message[at(number)].flits
    time = since = timer = signed(NEVER)
    if flow.is_open:
        time, since = sending_keys(s, flow_list, number, now)
        timer = signed(pacer_of(s, number).timer)
    move(entry, entry_of(s, number, SENDING), heaps + SENDING, time)
    move(entry, entry_of(s, number, TIMER), heaps + TIMER, timer)
    move(entry, entry_of(s, number, TIMEOUT), heaps + TIMEOUT + signed(flow.timeouts), since)


@kernel
def choose_flow(s: State, flow_list: Record, traffic_class: int) -> None:
    """Choose the flow that sends next, as engines do: the earliest, and then the first."""
    own, entry = s.transport.traffic_class[at(traffic_class)], s.transport.entry
    heaps, wait = signed(flow_list.first_heap), measured_wait(own, flow_list)
    chosen, earliest = top_of(entry, heaps + SENDING), least_key(entry, heaps + SENDING)
    for timeouts in range((MOST_DOUBLINGS + 1) * own.measures_timeout):
        top = top_of(entry, heaps + TIMEOUT + timeouts)
        if top != NONE:
            time = signed(entry[at(top)].key + doubled(own, wait, timeouts) << TIME_BITS)
            if time < earliest + (top < chosen):
                chosen, earliest = top, time
    flow_list.chosen, flow_list.timer = owner_of(own, chosen), least_key(entry, heaps + TIMER)
    flow_list.due = NEVER if earliest == NEVER else earliest >> TIME_BITS
