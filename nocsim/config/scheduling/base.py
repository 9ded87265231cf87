"""The base class of schedulers, and the default one, round robin."""

from typing import Literal

from nocsim.base.model import Component


class Scheduler(Component):
    """Decides which packet goes first where several want one link."""


class RoundRobin(Scheduler):
    """The allocators' own round robin, which ignores ranks. An output queue is then a FIFO, and a
    shared buffer goes by its classes' priorities, and within each by their weights."""

    kind: Literal["round_robin"] = "round_robin"
