"""Replies, which turn another class into requests."""

from typing import Literal

from pydantic import Field

from nocsim.base.limits import MAX_LATENCY_CYCLES
from nocsim.base.model import Integer
from nocsim.workload.base import Traffic


class Reply(Traffic):
    """Replies: one packet in answer to each packet of a class of random traffic."""

    kind: Literal["reply"] = "reply"
    to: str
    """The name of the class of requests."""
    outstanding: Integer = Field(default=16, ge=1, le=2**20)
    """Requests that a node may have unanswered."""
    when_full: Literal["pause", "queue"] = "pause"
    """At that limit a node creates no request, as a stalled core; or else it queues them."""
    service_cycles: Integer = Field(default=0, ge=0, le=MAX_LATENCY_CYCLES)
    """From a request's arrival until its reply is ready."""
    separate_vcs: bool = True
    """Replies keep to the upper half of the VCs, and all else to the lower; unless some class
    has `reserved_vcs` or a `vc_range`."""
