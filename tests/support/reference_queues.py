"""Plain models of the approximate PIFOs. A packet is (rank, number), which is its ideal order."""

from bisect import bisect_right, insort
from dataclasses import dataclass

import numpy as np


class SpPifo:
    def __init__(self, queues):
        self.bounds, self.banks = [0] * queues, [[] for _ in range(queues)]

    def push(self, packet):
        rank = packet[0]
        if allowed := [bank for bank, bound in enumerate(self.bounds) if bound <= rank]:
            self.bounds[allowed[-1]] = rank
        else:
            self.bounds = [bound - (self.bounds[0] - rank) for bound in self.bounds]
        self.banks[max(allowed, default=0)].append(packet)

    def pop(self):
        return next(bank for bank in self.banks if bank).pop(0)


class SpreadPifo:
    def __init__(self, queues):
        self.banks, self.turn = [[] for _ in range(queues)], 0

    def push(self, packet):
        insort(self.banks[packet[1] % len(self.banks)], packet)

    def pop(self):
        while True:
            bank, self.turn = self.banks[self.turn], (self.turn + 1) % len(self.banks)
            if bank:
                return bank.pop(0)


@dataclass(eq=False)
class Range:
    lowest: int
    weight: int
    counts: np.ndarray
    """[balancer, bank]"""


class InterleavedPifo(SpreadPifo):
    def __init__(self, queues, ranges, max_rank, balancers, update_packets):
        super().__init__(queues)
        self.end, self.update_packets, self.splits = max_rank + 1, update_packets, 0
        self.ranges = [
            Range(self.end * part // ranges, 0, np.zeros((balancers, queues), int))
            for part in range(ranges)
        ]

    def push(self, packet):
        rank, number = packet
        self.end = max(self.end, rank + 1)
        place = bisect_right([each.lowest for each in self.ranges], rank) - 1
        counts = self.ranges[place].counts[number % len(self.ranges[place].counts)]
        bank = min(np.roll(range(len(counts)), -place), key=lambda bank: counts[bank])
        counts[bank] += 1
        insort(self.banks[bank], packet)
        if (number + 1) % self.update_packets == 0:
            self._update()

    def _update(self):
        for each in self.ranges:
            each.weight = each.weight // 2 + each.counts.sum()
            each.counts -= each.counts.min(axis=1, keepdims=True)
        weights = [each.weight for each in self.ranges]
        if max(weights) > max(100, 2 * np.mean(weights)) or min(weights) < np.mean(weights) / 2:
            light = int(np.argmin(weights))
            beside = [place for place in (light - 1, light + 1) if 0 <= place < len(weights)]
            self._merge(min(light, min(beside, key=weights.__getitem__)))
            self._split(int(np.argmax([each.weight for each in self.ranges])))

    def _merge(self, place):
        upper = self.ranges.pop(place + 1)
        self.ranges[place].weight += upper.weight
        self.ranges[place].counts += upper.counts

    def _split(self, place):
        heavy, edges = self.ranges[place], [*(each.lowest for each in self.ranges), self.end]
        heavy.weight //= 2
        middle = (edges[place] + edges[place + 1]) // 2
        self.ranges.insert(place + 1, Range(middle, heavy.weight, 0 * heavy.counts))
        self.splits += 1


def errors(queue, ranks, capacity):
    """(rank error, whether an inversion) of each departure.

    A packet is offered in every cycle, and takes two to leave, for which it keeps its place.
    """
    waiting, offered, found = [], list(zip(ranks, range(len(ranks)), strict=True)), []
    for cycle in range(len(ranks)):
        while offered and offered[0][1] <= cycle and len(waiting) + cycle % 2 < capacity:
            insort(waiting, offered[0])
            queue.push(offered.pop(0))
        if cycle % 2 == 0:
            packet = queue.pop()
            found.append((waiting.index(packet), waiting[0][0] < packet[0]))
            waiting.remove(packet)
    return found
