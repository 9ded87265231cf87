"""The settings of a router."""

from typing import Literal, Self

from pydantic import Field, model_validator

from nocsim.limits import (
    MAX_FLITS,
    MAX_LATENCY_CYCLES,
    MAX_QUEUE_PACKETS,
    MAX_STAGE_CYCLES,
    MAX_VCS,
)
from nocsim.model import Integer, Model, Real

Allocator = Literal["separable_input_first", "islip"]


class Router(Model):
    """A wormhole router with virtual channels and credit flow control."""

    vcs: Integer = Field(default=4, ge=1, le=MAX_VCS)
    """Virtual channels on each port."""
    buffer_flits: Integer = Field(default=4, ge=1, le=MAX_FLITS)
    """Depth of each virtual channel."""
    queueing: Literal["input", "output"] = "input"
    """Where packets wait. With "output", each output has a queue of whole packets."""
    queue_packets: Integer | None = Field(default=None, ge=1, le=MAX_QUEUE_PACKETS)
    """The capacity of each output queue. Default: 16."""
    routing_cycles: Integer = Field(default=1, ge=0, le=MAX_STAGE_CYCLES)
    """Route computation, for head flits. 0 is lookahead routing."""
    vc_allocation_cycles: Integer = Field(default=1, ge=0, le=MAX_STAGE_CYCLES)
    """VC allocation, for head flits. At 0 it shares a cycle with switch allocation."""
    switch_allocation_cycles: Integer = Field(default=1, ge=0, le=MAX_STAGE_CYCLES)
    """Switch allocation, for every flit. At 0 it shares a cycle with the next stage."""
    traversal_cycles: Integer = Field(default=1, ge=0, le=MAX_LATENCY_CYCLES)
    """Time through the switch."""
    credit_cycles: Integer = Field(default=0, ge=0, le=MAX_LATENCY_CYCLES)
    """Time from a credit's arrival until it can be spent."""
    speculative: bool = False
    """Let a head flit bid for the switch while it bids for a VC."""
    vc_allocator: Allocator = "separable_input_first"
    """How input VCs are matched to output VCs."""
    switch_allocator: Allocator = "separable_input_first"
    """How input ports are matched to output ports."""
    wait_for_tail_credit: bool = False
    """Keep an output VC reserved until the credit for its packet's tail is back."""
    pj_per_flit: Real = Field(default=0.0, ge=0, le=1e12)
    """Energy to buffer one flit and switch it."""
    idle_mw: Real = Field(default=0.0, ge=0, le=1e12)
    """Power that the router draws whatever it carries."""

    @model_validator(mode="after")
    def _speculation_overlaps_two_stages(self) -> Self:
        if self.speculative and not (self.vc_allocation_cycles and self.switch_allocation_cycles):
            raise ValueError(
                "speculative = true overlaps two stages, so vc_allocation_cycles and "
                "switch_allocation_cycles should each be at least 1"
            )
        return self

    @model_validator(mode="after")
    def _settings_suit_the_queueing(self) -> Self:
        if self.queueing == "input" and self.queue_packets:
            raise ValueError("queue_packets needs queueing = 'output'; set that or remove it")
        islip = "islip" in (self.vc_allocator, self.switch_allocator)
        if self.queueing == "output" and (self.speculative or islip):
            raise ValueError(
                "with queueing = 'output' there are no allocators; remove speculative and islip"
            )
        return self

    @property
    def packets_per_queue(self) -> int:
        return (self.queue_packets or 16) if self.queueing == "output" else 0
