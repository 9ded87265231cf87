"""Many ranks that send to one at the same moment."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Index, Integer, mistake, one_complaint
from nocsim.workload.collectives.limits import require_in_time, require_room, require_rows
from nocsim.workload.collectives.settings import Bytes, Count
from nocsim.workload.finite import Job, Workload
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.graphs.columns import Column


class Incast(Workload):
    """Every sender starts a message to one destination in the same cycle."""

    kind: Literal["incast"] = "incast"
    bytes: Bytes
    """From each sender, in each round."""
    destination: Index | None = None
    """The rank that receives. Default: the first."""
    senders: Annotated[
        Count | Annotated[tuple[Index, ...], Field(min_length=1)] | None,
        one_complaint("a number from 1, or a list of ranks"),
    ] = None
    """A list of ranks, or how many of the lowest other ones. Default: all the others."""
    rounds: Count = 1
    """How often they send."""
    period_cycles: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """From the start of one round to the next, whether or not the last has arrived."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.rounds > 1 and self.period_cycles is None:
            raise mistake("period_cycles", f"is missing; rounds = {self.rounds} needs it")
        if self.rounds == 1 and self.period_cycles:
            raise mistake("period_cycles", f"= {self.period_cycles}, but rounds = 1; add rounds")
        if isinstance(self.senders, tuple):
            if (destination := self.destination or 0) in self.senders:
                raise mistake("senders", f"has {destination}, the destination; remove it")
            if len(set(self.senders)) < len(self.senders):
                raise mistake("senders", "names a rank twice; remove one")
        period = self.period_cycles or 0
        require_in_time("period_cycles", period, period * (self.rounds - 1))
        return self

    def messages(self, job: Job) -> MessageGraph:
        named = self.destination
        destination = 0 if named is None else job.places.rank_at("destination", named)
        senders = self._senders(job, destination)
        require_rows(len(senders) * self.rounds, "use fewer senders or rounds")
        cycle = np.repeat(np.arange(self.rounds) * (self.period_cycles or 0), len(senders))
        sources = np.tile(senders, self.rounds)
        return MessageGraph(sources, destination, bytes=self.bytes, cycle=cycle)

    def _senders(self, job: Job, destination: int) -> Column:
        if isinstance(self.senders, tuple):
            places = job.places
            ranks = [places.rank_at(f"senders[{i}]", x) for i, x in enumerate(self.senders)]
            if destination in ranks:
                first = self.senders[ranks.index(destination)]
                raise InputError(f"senders has {first}, the first rank; name another destination")
            return np.array(ranks)
        if self.senders:
            require_room("senders", self.senders, self.senders + 1, job.ranks)
        elif job.ranks == 1:
            raise InputError("senders are all the other ranks, but there is none; add nodes")
        return np.delete(np.arange(job.ranks), destination)[: self.senders]
