"""What a node occupies while it runs, and so which other node it follows."""

from collections.abc import Hashable, Iterator
from itertools import pairwise

from nocsim.base.errors import InputError
from nocsim.workload.traces.chakra.collectives import Call
from nocsim.workload.traces.chakra.nodes import COLLECTIVE, COMPUTE, LOAD, SEND, STORE, Node
from nocsim.workload.traces.chakra.settings import ChakraSettings
from nocsim.workload.traces.chakra.turns import Job, take_turns


def turns(
    cycles: dict[Node, int],
    waits: list[tuple[Node, Node]],
    receives: dict[Node, Node],
    calls: list[Call],
    settings: ChakraSettings,
    flit_bytes: int,
) -> Iterator[tuple[Node, Node]]:
    """Each node with the one before it on a resource. A message is taken to need a cycle a flit."""
    needs = {node: _resources(node, time, settings) for node, time in cycles.items()}
    every = [resource for resources in needs.values() for resource in resources]
    if len(set(every)) == len(every):
        return
    members = [[node] for node in cycles if node.type != COLLECTIVE]
    times = [
        cycles[x] + (x.number("comm_size") / flit_bytes if x in receives else 0) for (x,) in members
    ]
    for parts, graph in calls:
        members.append(parts)
        work = graph.bytes.sum(dtype=float) / flit_bytes + graph.delay_cycles.sum(dtype=float)
        times.append(float(work) / len(parts))
    jobs = [
        Job(nodes[0].id, time, [resource for node in nodes for resource in needs[node]])
        for nodes, time in zip(members, times, strict=True)
    ]
    job_of = {node: number for number, nodes in enumerate(members) for node in nodes}
    for later, earlier in [*waits, *((receive, send) for send, receive in receives.items())]:
        jobs[job_of[earlier]].waiters.append(job_of[later])
        jobs[job_of[later]].unmet += 1
    order = take_turns(jobs)
    for parts, _ in calls:
        if not jobs[job_of[parts[0]]].started:
            raise InputError(
                f"{parts[0]} is a collective that never starts, as the ranks wait for each other; "
                "call collectives, sends and receives in an order that all agree on"
            )
    user = {(resource, job_of[node]): node for node in needs for resource in needs[node]}
    for resource, numbers in order.items():
        for earlier, later in pairwise(user[resource, number] for number in numbers):
            yield later, earlier


def _resources(node: Node, cycles: int, settings: ChakraSettings) -> list[Hashable]:
    """A rank has one CPU and one GPU, and with `blocking` one engine for all that it transfers."""
    if node.type == COMPUTE:
        return [(node.rank, "cpu" if node.on_cpu else "gpu")] * (cycles > 0)
    resources = list[Hashable]()
    if settings.blocking and node.type in (SEND, COLLECTIVE, LOAD, STORE):
        resources.append((node.rank, "engine"))
    memory = settings.remote_memory
    if node.type in (LOAD, STORE) and memory and memory.shared_by:
        resources.append((node.rank // memory.shared_by, "memory"))
    return resources
