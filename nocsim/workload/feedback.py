"""The packets that destinations send back for pacing and recovery."""

from typing import Literal

from pydantic import Field

from nocsim.base.limits import MAX_FLITS
from nocsim.base.model import Integer
from nocsim.workload.base import Traffic


class Feedback(Traffic):
    """Acknowledgements, grants and notices of congestion, for all other classes.

    A scenario that needs this class and has none is given one.
    """

    kind: Literal["feedback"] = "feedback"
    packet_flits: Integer = Field(default=1, ge=1, le=MAX_FLITS)
    """Length of each."""
    priority: Integer = Field(default=-1, ge=-(2**31), lt=2**31)
    """By default it goes before data, on a VC of its own."""
