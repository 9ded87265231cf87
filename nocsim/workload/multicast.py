"""Messages from one node to many, which the routers copy."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Index, Integer, mistake
from nocsim.workload.collectives.limits import require_in_time, require_rows
from nocsim.workload.collectives.settings import Bytes, Count
from nocsim.workload.finite import Job, Workload
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.graphs.columns import Column


class Multicast(Workload):
    """The source sends each message once, and every destination gets one copy."""

    names_nodes: ClassVar[bool] = True

    kind: Literal["multicast"] = "multicast"
    source: Index
    """The node that sends."""
    destinations: Annotated[tuple[Index, ...], Field(min_length=1)] | None = None
    """The nodes that receive. Default: all the others, but for dead ones and memories."""
    flits: Count | None = None
    """Length of a message. Default: one packet."""
    bytes: Bytes | None = None
    """Length of a message, instead of `flits`."""
    rounds: Count = 1
    """How many messages."""
    period_cycles: Integer = Field(default=0, ge=0, le=MAX_CYCLES)
    """From one message to the next. With 0 they go back to back."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.flits and self.bytes:
            raise mistake("bytes", f"= {self.bytes}, but flits = {self.flits}; give one of them")
        if self.rounds == 1 and self.period_cycles:
            raise mistake("period_cycles", f"= {self.period_cycles}, but rounds = 1; add rounds")
        if self.source in (listed := self.destinations or ()):
            raise mistake("destinations", f"has {self.source}, the source; remove it")
        if len(set(listed)) < len(listed):
            raise mistake("destinations", "names a node twice; remove one")
        require_in_time("period_cycles", self.period_cycles, self.period_cycles * (self.rounds - 1))
        return self

    def messages(self, job: Job) -> MessageGraph:
        source = job.places.rank_at("source", self.source, "nodes")
        targets = self._targets(job, source)
        require_rows(len(targets) * self.rounds, "use fewer destinations or rounds")
        message, place = np.divmod(np.arange(len(targets) * self.rounds), len(targets))
        return MessageGraph(
            source,
            targets[place],
            flits=0 if self.bytes else self.flits or self.packet_flits,
            bytes=self.bytes or 0,
            cycle=message * self.period_cycles,
            copy=place > 0,
        )

    def _targets(self, job: Job, source: int) -> Column:
        if self.destinations:
            places, listed = job.places, enumerate(self.destinations)
            return np.array([places.rank_at(f"destinations[{i}]", x, "nodes") for i, x in listed])
        if not (others := sorted(set(range(job.ranks)) - job.absent - {source})):
            raise InputError("destinations are all the other nodes, but there is none; add nodes")
        return np.array(others)
