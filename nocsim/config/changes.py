"""What happens to the network during a run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Component, Index, Integer


class Change(Component):
    """Routes follow it: all sources hold back, the network empties, and new routes take over."""

    start_cycle: Integer = Field(ge=0, le=MAX_CYCLES)
    """When it happens."""
    links: tuple[tuple[Index, Index], ...] = ()
    """Each as the routers at its ends. It stands for both directions, and any parallel links."""


class Failure(Change):
    """Links and routers die. Packets that are sent into them, or can get nowhere, are lost."""

    kind: Literal["failure"] = "failure"
    routers: tuple[Index, ...] = ()
    """Those that die, with all their links."""
    stop_cycle: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """When they return. Default: never."""
    reroute_cycles: Integer = Field(default=0, ge=0, le=MAX_CYCLES)
    """From their death, and from their return, until routes begin to follow."""

    @model_validator(mode="after")
    def _something_dies_for_a_while(self) -> Self:
        if not (self.links or self.routers):
            raise ValueError("nothing fails; give links or routers")
        if self.stop_cycle and self.stop_cycle <= self.start_cycle:
            raise ValueError("stop_cycle should come after start_cycle")
        return self


class Reconfiguration(Change):
    """Optical circuits are switched. The topology has all that can be made, and `links` lists those
    that are lit from now on. Those that only other reconfigurations list go dark."""

    kind: Literal["reconfiguration"] = "reconfiguration"
    dead_cycles: Integer = Field(default=0, ge=0, le=MAX_CYCLES)
    """For which the sources still hold back, once the network is empty."""
