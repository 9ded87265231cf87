"""Two plain models that execute a graph of messages: one for order, one for time."""

import heapq
from collections import defaultdict


def waits_of(graph):
    """For each row, the events ("done" or "sent", row) that it waits for. All must be local."""
    waits = [[] for _ in range(len(graph))]
    for row, other in graph.after.tolist():
        assert place_of(graph, other) == graph.source[row]
        waits[row].append(("done", other))
    for row, other in graph.after_sent.tolist():
        assert graph.source[other] == graph.source[row]
        waits[row].append(("sent", other))
    for row in graph.copy.nonzero()[0].tolist():
        waits[row] = waits[row - 1]
    return waits


def place_of(graph, row):
    return int(graph.source[row] if graph.destination[row] < 0 else graph.destination[row])


def random_order(waits, random):
    """The rows, each after those that it waits for."""
    missing, waiters = [len(each) for each in waits], defaultdict(list)
    for row, events in enumerate(waits):
        for _, other in events:
            waiters[other].append(row)
    ready = [row for row, count in enumerate(missing) if not count]
    while ready:
        yield (row := ready.pop(random.randrange(len(ready))))
        for waiter in waiters[row]:
            missing[waiter] -= 1
            if not missing[waiter]:
                ready.append(waiter)
    assert not any(missing)


def times(graph, alpha, beta, ports=1):
    """When each row starts and is done. A message holds a port at each end for beta a byte."""
    waits, waiters = waits_of(graph), defaultdict(list)
    for row, events in enumerate(waits):
        for event in events:
            waiters[event].append(row)
    missing, due = [len(each) for each in waits], graph.cycle.tolist()
    ready = sorted((due[row], row) for row, count in enumerate(missing) if not count)
    sending, receiving = (defaultdict(lambda: [0] * ports) for _ in range(2))
    start, done = {}, {}
    while ready:
        now, row = heapq.heappop(ready)
        if graph.destination[row] < 0:
            start[row] = now
            sent = done[row] = now + int(graph.delay_cycles[row])
        else:
            busy = beta * int(graph.bytes[row])
            port = sending[graph.source[row]]
            start[row] = start[row - 1] if graph.copy[row] else _take(port, now, busy)
            sent = start[row] + busy
            done[row] = _take(receiving[graph.destination[row]], start[row] + alpha, busy) + busy
        for event, time in (("sent", sent), ("done", done[row])):
            for waiter in waiters[event, row]:
                missing[waiter], due[waiter] = missing[waiter] - 1, max(due[waiter], time)
                if not missing[waiter]:
                    heapq.heappush(ready, (due[waiter], waiter))
    assert len(done) == len(graph)
    return start, done


def completion(graph, alpha, beta, ports=1):
    return max(times(graph, alpha, beta, ports)[1].values())


def _take(ports, now, busy):
    start = max(now, ports[0])
    heapq.heapreplace(ports, start + busy)
    return start
