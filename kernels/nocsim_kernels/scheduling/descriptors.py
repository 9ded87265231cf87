"""Ranking a packet at a port, and the order of descriptors.

Tenants are the root of a two-level tree. They take turns by start-time fair queueing, charged
for each flit that they send, and each ranks its own packets.
"""

from nocsim_kernels.core.clock import age
from nocsim_kernels.core.random import mix
from nocsim_kernels.runtime.arrays import Record
from nocsim_kernels.runtime.jit import at, dispatch, kernel, signed
from nocsim_kernels.scheduling.programs import FUNCTION, RANKS, REFUNDS, users_own
from nocsim_kernels.state.network import State
from nocsim_kernels.state.scheduling import MOST_ARREARS, Schedule


@kernel
def policy_number(q: Schedule, descriptor: Record) -> int:
    queue = q.queue[at(descriptor.port)]
    return signed(
        q.scheduler[at(queue.scheduler)].first_policy + descriptor.tenant - queue.first_tenant
    )


@kernel
def describe(q: Schedule, call: Record, header: Record, waited: int, now: int) -> Record:
    call.packet = q.traffic_class[at(header.traffic_class)].packet
    packet = call.packet
    packet.source, packet.destination = header.source, header.destination
    packet.flits, packet.hops = header.flits, header.hops
    packet.created = now - age(header.created, now)
    packet.deadline += packet.created
    packet.slack -= waited
    return packet


@kernel
def flow_of(q: Schedule, header: Record) -> int:
    traffic = q.traffic_class[at(header.traffic_class)]
    if traffic.hashed:
        return signed(
            traffic.first_flow + ((mix(header.source) & 0xFFFFFFFF) * traffic.flows >> 32)
        )
    return signed(traffic.first_flow + min(header.source, traffic.flows - 1))


@kernel
def state_word(q: Schedule, queue: Record, header: Record) -> int:
    return signed(queue.first_word + flow_of(q, header) * q.scheduler[at(queue.scheduler)].words)


@kernel
def issue(s: State, descriptor: Record, port: int, header: Record, waited: int, now: int) -> None:
    q = s.schedule
    queue = q.queue[at(port)]
    descriptor.port, descriptor.number, descriptor.ranked_at = port, queue.descriptors, now
    descriptor.tenant = (
        queue.first_tenant + q.tenant_of[at(queue.scheduler), at(header.traffic_class)]
    )
    queue.descriptors += 1
    tenant = q.tenant[at(descriptor.tenant)]
    if q.trees:
        if not tenant.backlog:
            tenant.tag = max(tenant.tag, q.tenant[at(queue.first_tenant)].last_tag)
        tenant.backlog += 1

    packet = describe(q, q.call[0], header, waited, now)
    packet.virtual_time, policy = tenant.virtual_time, q.policy[at(policy_number(q, descriptor))]
    state = q.flow_state[at(state_word(q, queue, header)) :]
    if policy.program != FUNCTION:
        descriptor.rank = dispatch(RANKS, policy.program, packet, now, state)
    else:
        is_router = port < len(s.port) - len(s.endpoint)
        q.call[0].router = signed(s.port[at(port)].router) if is_router else -1
        words = q.scheduler[at(queue.scheduler)].words
        descriptor.rank = users_own(q, policy.function, now, state, words)


@kernel
def withdraw(q: Schedule, descriptor: Record, header: Record) -> None:
    """Withdraw a descriptor as its packet turns to another port, and refund its flow."""
    q.tenant[at(descriptor.tenant)].backlog -= 1
    dispatch(
        REFUNDS,
        q.policy[at(policy_number(q, descriptor))].program,
        q.traffic_class[at(header.traffic_class)].packet,
        header.flits,
        q.flow_state[at(state_word(q, q.queue[at(descriptor.port)], header)) :],
    )


@kernel
def precedes(q: Schedule, descriptor: Record, other: Record) -> bool:
    """Whether a descriptor goes before another of its port: by tenant, then rank, then age."""
    if q.trees and descriptor.tenant != other.tenant:
        tag, other_tag = q.tenant[at(descriptor.tenant)].tag, q.tenant[at(other.tenant)].tag
        return bool(tag < other_tag or (tag == other_tag and descriptor.tenant < other.tenant))
    return bool(descriptor.rank < other.rank + (descriptor.number < other.number))


@kernel
def is_released(q: Schedule, descriptor: Record, now: int) -> bool:
    """Whether no shaper holds the packet. A shaper's rank is the first cycle to leave in."""
    held = q.shapers and q.policy[at(policy_number(q, descriptor))].shapes and descriptor.rank > now
    return not held


@kernel
def serve_head(q: Schedule, descriptor: Record) -> None:
    q.tenant[at(descriptor.tenant)].virtual_time = descriptor.rank


@kernel
def serve_flit(q: Schedule, descriptor: Record, is_tail: bool) -> None:
    if q.trees:
        tenant, queue = q.tenant[at(descriptor.tenant)], q.queue[at(descriptor.port)]
        tenant.backlog -= is_tail
        root = q.tenant[at(queue.first_tenant)]
        cost = q.policy[at(policy_number(q, descriptor))].flit_cost
        root.last_tag = max(root.last_tag, tenant.tag)
        tenant.tag = max(tenant.tag, root.last_tag - MOST_ARREARS * cost) + cost
