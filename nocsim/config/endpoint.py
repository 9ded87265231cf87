"""The settings of nodes: their ports and engines, and which of them are memories."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.limits import FEWEST_FLITS_PER_CYCLE, MAX_LATENCY_CYCLES
from nocsim.base.model import Index, Integer, Model, Real


class Endpoint(Model):
    """A node's interface to the network. Engines and their times apply to messages, requests and
    replies; other random traffic is made of bare packets."""

    ports: Integer = Field(default=1, ge=1, le=64)
    """Links between each node and its router."""
    port_choice: Literal["free", "random"] = "free"
    """How a node picks among its ports: each free one takes the next packet; or a class sends one
    packet at a time, by a port drawn at random."""
    interleaves: bool = True
    """Whether classes take turns flit by flit. If not, a node sends a packet at a time: replies
    first, from the cycle after they are ready, and among replies or requests the oldest first."""
    outstanding: Integer | None = Field(default=None, ge=1, le=2**20)
    """Requests of all classes together that a node may have unanswered."""
    engines: Integer = Field(default=1, ge=1, le=2**20)
    """Messages of each class that a node sends at once, in turns of a packet."""
    send_cycles: Integer = Field(default=0, ge=0, le=MAX_LATENCY_CYCLES)
    """The cycles that an engine works on a message before its first packet can leave."""
    receive_cycles: Integer = Field(default=0, ge=0, le=MAX_LATENCY_CYCLES)
    """The cycles that an engine works on a message that has arrived, before it is complete."""


class Memory(Model):
    """Nodes that are memory controllers, such as HBM stacks. Each serves in order of arrival.

    They create no random traffic, and collectives pass over them.
    """

    nodes: tuple[Index, ...] = Field(min_length=1)
    """The nodes, each of which has this bandwidth and latency to itself."""
    flits_per_cycle: Real | None = Field(default=None, ge=FEWEST_FLITS_PER_CYCLE, le=2**20)
    """Bandwidth, of reads and writes together."""
    gbytes_per_s: Real | None = Field(default=None, gt=0, le=1e15)
    """Bandwidth in GB/s, instead of `flits_per_cycle`."""
    latency_cycles: Integer | None = Field(default=None, ge=0, le=MAX_LATENCY_CYCLES)
    """The latency of each access, which does not hold up the next. Default: 0."""
    latency_ns: Real | None = Field(default=None, ge=0, le=1e15)
    """Latency in ns, instead of `latency_cycles`. It is rounded up to whole cycles."""

    @model_validator(mode="after")
    def _one_unit_each(self) -> Self:
        if (self.flits_per_cycle is None) == (self.gbytes_per_s is None):
            raise ValueError("it needs one bandwidth; give flits_per_cycle or gbytes_per_s")
        if self.latency_cycles is not None and self.latency_ns is not None:
            raise ValueError("latency_cycles and latency_ns say the same thing; keep one of them")
        return self

    def timing(self, clock_ghz: float, flit_bytes: int) -> tuple[float, int]:
        """Flits a cycle and cycles of latency, or an InputError that starts with the key."""
        rate = self.flits_per_cycle or (self.gbytes_per_s or 0) / flit_bytes / clock_ghz
        cycles = self.latency_cycles or math.ceil(round((self.latency_ns or 0) * clock_ghz, 6))
        if rate < FEWEST_FLITS_PER_CYCLE:
            raise InputError(f"gbytes_per_s comes to only {rate:.3g} flits a cycle; raise it")
        if cycles > MAX_LATENCY_CYCLES:
            raise InputError(
                f"latency_ns comes to {cycles:,} cycles, but the limit is {MAX_LATENCY_CYCLES:,}"
            )
        return rate, cycles
