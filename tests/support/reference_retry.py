"""The reference model's link retry: go-back-N with sequence numbers, ACKs and NAKs."""

import math
from collections import deque
from typing import NamedTuple


class Frame(NamedTuple):
    checked: int  # the cycle in which the receiver sees it
    arrival: int  # in its buffer, if it is taken
    number: int
    corrupted: bool
    payload: tuple


class GoBackN:
    """Both ends of one way of a link, and the frames and replies between them."""

    def __init__(self, link, back, width, corrupts):
        round_trip = math.ceil(link.latency_cycles + back.latency_cycles)
        self.way_there = math.floor(link.latency_cycles)
        self.way_back = round_trip - self.way_there
        enough = math.ceil(round(round_trip * link.flits_per_cycle, 6)) + width
        self.size = link.replay_flits or enough
        self.error_chance, self.corrupts = link.error_chance, corrupts
        self.kept, self.numbered, self.next_number, self.transmissions = {}, 0, 0, 0
        self.frames, self.replies = deque(), deque()
        self.expected = 0  # all that the receiver knows

    def is_behind(self):
        return self.next_number < self.numbered

    def has_room(self):
        return not self.is_behind() and len(self.kept) < self.size

    def keep(self, payload):
        self.kept[self.numbered] = payload
        self.numbered += 1

    def transmit(self, now, arrival):
        number, corrupted = self.next_number, self.corrupts(self.transmissions, self.error_chance)
        self.frames.append(
            Frame(now + self.way_there, arrival, number, corrupted, self.kept[number])
        )
        self.next_number += 1
        self.transmissions += 1

    def receive(self, now):
        while self.frames and self.frames[0].checked == now:
            frame = self.frames.popleft()
            if frame.number != self.expected:
                continue
            reply = "NAK" if frame.corrupted else "ACK"
            self.replies.append((now + self.way_back, reply, frame.number))
            if reply == "ACK":
                self.expected += 1
                yield frame.arrival, *frame.payload

    def hear_replies(self, now):
        while self.replies and self.replies[0][0] == now:
            _, reply, number = self.replies.popleft()
            if reply == "ACK":
                del self.kept[number]
            else:
                self.next_number = number

    def pending(self):
        """What the receiver has yet to take, with its arrival if a frame now on its way will do."""
        arrivals = {}
        for frame in self.frames:
            if frame.number == self.expected + len(arrivals) and not frame.corrupted:
                arrivals[frame.number] = frame.arrival
        return [(arrivals.get(n), *self.kept[n]) for n in range(self.expected, self.numbered)]
