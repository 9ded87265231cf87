"""Making the jobs that share a resource take turns."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush


@dataclass(eq=False, slots=True)
class Job:
    priority: int
    """Of the jobs that are ready for a resource, the lowest goes first."""
    cycles: float
    resources: Sequence[Hashable]
    """It needs them all at once."""
    waiters: list[int] = field(default_factory=list)
    unmet: int = 0
    started: bool = False


def take_turns(jobs: list[Job]) -> dict[Hashable, list[int]]:
    """Run the jobs in thought, and give those of each resource in the order of their starts.

    A graph is fixed before it runs, so its turns come from this estimate. They agree with every
    other wait, and so close no cycle. Jobs that are already in one are not `started`.
    """
    turns = defaultdict[Hashable, list[int]](list)
    queues = defaultdict[Hashable, list[tuple[int, int]]](list)
    running, busy, stirred = list[tuple[float, int]](), set[Hashable](), dict[Hashable, None]()

    def start(number: int, now: float) -> None:
        jobs[number].started = True
        heappush(running, (now + jobs[number].cycles, number))
        for resource in jobs[number].resources:
            busy.add(resource)
            turns[resource].append(number)

    def release(number: int, now: float) -> None:
        if not jobs[number].resources:
            start(number, now)
        for resource in jobs[number].resources:
            heappush(queues[resource], (jobs[number].priority, number))
            stirred[resource] = None

    now = 0.0
    for number in [number for number, job in enumerate(jobs) if not job.unmet]:
        release(number, now)
    while running or stirred:
        if stirred and not (running and running[0][0] == now):
            for queue in (queues[resource] for resource in stirred):
                while queue and jobs[queue[0][1]].started:
                    heappop(queue)
                if queue and busy.isdisjoint(jobs[queue[0][1]].resources):
                    start(heappop(queue)[1], now)
            stirred.clear()
            continue
        now, number = heappop(running)
        busy.difference_update(jobs[number].resources)
        stirred.update(dict.fromkeys(jobs[number].resources))
        for waiter in jobs[number].waiters:
            jobs[waiter].unmet -= 1
            if not jobs[waiter].unmet:
                release(waiter, now)
    return turns
