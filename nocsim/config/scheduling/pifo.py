"""Scheduling by rank."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nocsim.base.limits import MAX_QUEUE_PACKETS
from nocsim.base.model import Integer, Model, Real
from nocsim.config.scheduling.base import Scheduler
from nocsim.config.scheduling.rank import USERS_OWN, Rank, program_of

Weight = Annotated[Real, Field(ge=1e-3, le=1e3)]


class Tenant(Model):
    """A branch of a two-level PIFO tree. A class of traffic joins it by its `tenant` key."""

    name: str
    """The name that a class gives as its `tenant`."""
    weight: Weight = 1.0
    """Its share of a link that other tenants want too."""
    rank: Rank | None = None
    """The order of its own packets. Default: the scheduler's `rank`."""


class Ranked(Scheduler):
    """The settings that a PIFO and its approximations share."""

    rank: Rank
    """"fifo", "priority", "oldest_first", "stfq", "srpt", "edf", "lstf" or "token_bucket"; or your
    own `function(packet, now, state)`, in a file as "file.py:function". The lowest goes first."""
    shapes: bool = False
    """Whether your own function shapes: its rank is the first cycle in which a packet may leave."""
    at: Annotated[tuple[Literal["sources", "routers"], ...], Field(min_length=1)] = (
        "sources",
        "routers",
    )
    """Where it schedules. Elsewhere it is round robin."""
    source_packets: Integer = Field(default=4, ge=1, le=MAX_QUEUE_PACKETS)
    """How many of each class's oldest packets a node ranks."""
    flow_slots: Integer | None = Field(default=None, ge=1, le=2**22)
    """The flows of one class for which a port keeps state apart. Any more share it, by a hash.
    Default: all, or as many as fit in 256 MB for the whole network, but at least 64."""

    @property
    def branches(self) -> tuple[Tenant, ...]:
        """The tenants, each with its rank filled in."""
        return (Tenant(name="", rank=self.rank),)

    def reads(self, key: str, tenant: str | None) -> bool:
        """Whether it goes by this key of a class of that tenant."""
        if key == "tenant":
            return bool(self.branches[0].name)
        ranks = [each.rank or "" for each in self.branches if each.name in ("", tenant)]
        if key == "shaper" and not self.shapes:
            return "token_bucket" in ranks
        return any(key in program_of(rank).reads for rank in ranks)

    @model_validator(mode="after")
    def _shapes_by_a_function(self) -> Self:
        if self.shapes and not any(program_of(x.rank or "") is USERS_OWN for x in self.branches):
            raise ValueError("shapes is for your own rank function; token_bucket shapes by itself")
        return self


class Pifo(Ranked):
    """A push-in first-out queue: the lowest rank first, and equal ranks in the order they came."""

    kind: Literal["pifo"] = "pifo"
    tenants: tuple[Tenant, ...] = ()
    """The branches of a two-level tree: fair between these by weight, and by rank within each."""

    @property
    def branches(self) -> tuple[Tenant, ...]:
        filled = (tenant.replace(rank=tenant.rank or self.rank) for tenant in self.tenants)
        return tuple(filled) or super().branches

    @model_validator(mode="after")
    def _tenants_differ(self) -> Self:
        if len({tenant.name for tenant in self.tenants}) < len(self.tenants):
            raise ValueError("two tenants have one name; give each its own")
        return self
