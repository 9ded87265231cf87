"""The order in which the packets of an egress queue leave: its scheduler's, or else by VC."""

from nocsim_kernels.core.clock import age
from nocsim_kernels.core.eras import as_injected
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, kernel, scheduled_only, signed
from nocsim_kernels.scheduling.approximations import choose_bank
from nocsim_kernels.scheduling.descriptors import is_released, issue, precedes
from nocsim_kernels.scheduling.slack import cycles_lost, waited_at_next_hop
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.network import State
from nocsim_kernels.state.scheduling import IDEAL, INTERLEAVED, STRICT_BANKS


@kernel
def is_ranked(s: State, slot: Record) -> bool:
    """Whether a slot's port has a scheduler. Only a shared buffer can be without one."""
    return bool(s.schedule.queue[at(slot.port)].scheduler >= 0)


@kernel
def scheduler_of(s: State, slot: Record) -> Record:
    return s.schedule.scheduler[at(s.schedule.queue[at(slot.port)].scheduler)]


@scheduled_only()
def rank_slot(s: State, vc: int, slot: Record, now: int) -> None:
    """Rank the slot of the packet at the front of an input VC, or of a copy of it."""
    slot.waited = waited_at_next_hop(s, vc)
    if is_ranked(s, slot):
        issue(s, slot.descriptor, signed(slot.port), slot.header, cycles_lost(s, vc, now), now)


@scheduled_only(otherwise=0)
def bank_for(s: State, slot: Record) -> int:
    if not is_ranked(s, slot):
        return 0
    q, scheduler = s.schedule, scheduler_of(s, slot)
    if scheduler.structure == IDEAL:
        return signed(slot.descriptor.tenant)
    counters = q.counter[at(q.queue[at(slot.port)].first_counter) :]
    return choose_bank(counters, scheduler, slot.descriptor.rank, slot.arrival)


@kernel
def by_vc(s: State, slot: Record, other: Record) -> bool:
    """The lowest VC is the highest priority. VCs that one priority is spread over go by age."""
    if slot.permitted != other.permitted and as_injected(s, slot.header).routing.spreads:
        lead = age(signed(slot.header.injected), signed(other.header.injected))
        if lead:
            return lead < 1 << 31
    return bool(signed(slot.permitted) < signed(other.permitted) + (slot.arrival < other.arrival))


@kernel
def by_rank(slot: Record, other: Record) -> bool:
    return bool(slot.descriptor.rank < other.descriptor.rank + (slot.arrival < other.arrival))


@scheduled_only(otherwise=by_vc)
def goes_first(s: State, slot: Record, other: Record) -> bool:
    if not is_ranked(s, slot):
        return by_vc(s, slot, other)
    q, scheduler = s.schedule, scheduler_of(s, slot)
    if scheduler.tenants > 1:
        return precedes(q, slot.descriptor, other.descriptor)
    if scheduler.structure == IDEAL:
        return by_rank(slot, other)
    if (slot.vc == NONE) != (other.vc == NONE):  # a packet that has left its bank is finished first
        return bool(slot.vc != NONE)
    if slot.bank != other.bank:
        turn = signed(q.queue[at(slot.port)].bank_turn) * (scheduler.structure == INTERLEAVED)
        return bool((slot.bank - turn) % scheduler.banks < (other.bank - turn) % scheduler.banks)
    if scheduler.structure == STRICT_BANKS:
        return bool(slot.descriptor.number < other.descriptor.number)
    return by_rank(slot, other)


@scheduled_only(otherwise=False)
def is_held(s: State, slot: Record, now: int) -> bool:
    """Whether a shaper holds the packet back."""
    q = s.schedule
    return bool(q.shapers and is_ranked(s, slot) and not is_released(q, slot.descriptor, now))


@scheduled_only(otherwise=False)
def may_be_passed(s: State, slot: Record, now: int) -> bool:
    """Whether a packet behind this one in its list may leave while this one is not ready."""
    if not is_ranked(s, slot):
        return False
    return scheduler_of(s, slot).structure == STRICT_BANKS or not is_held(s, slot, now)
