"""A class of link."""

from pydantic import Field

from nocsim.limits import MAX_FLITS, MAX_FLITS_PER_CYCLE, MAX_LATENCY_CYCLES
from nocsim.model import Integer, Model, Real


class Link(Model):
    """The wires between two routers, or between a router and a node, the same each way."""

    latency_cycles: Integer = Field(default=1, ge=1, le=MAX_LATENCY_CYCLES)
    """Time on the wire, for a flit and for its credit."""
    flits_per_cycle: Real = Field(default=1.0, ge=1e-5, le=MAX_FLITS_PER_CYCLE)
    """Bandwidth each way."""
    buffer_flits: Integer | None = Field(default=None, ge=1, le=MAX_FLITS)
    """Depth of each VC at the receiving end. Default: the router's `buffer_flits`."""
