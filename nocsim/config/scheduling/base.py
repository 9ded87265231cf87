"""What every scheduler is, and the one that is none."""

from typing import Literal

from nocsim.base.model import Component


class Scheduler(Component):
    """Decides which packet goes first where several want one link."""


class RoundRobin(Scheduler):
    """The allocators' own turns, blind to what a packet is. An output queue is then a FIFO, and a
    shared buffer goes by its classes' priorities, and within each by their weights."""

    kind: Literal["round_robin"] = "round_robin"
