"""Hardware approximations of a PIFO. They need a real queue: a node's, or an output queue."""

from typing import Literal

from pydantic import Field

from nocsim.base.model import Integer
from nocsim.config.scheduling.pifo import Ranked


class Approximation(Ranked):
    queues: Integer = Field(default=4, ge=1, le=256)
    """The number of parallel queues. They share the port's buffer."""


class SpPifo(Approximation):
    """SP-PIFO: FIFOs of strict priority, whose bounds on rank adapt with every packet."""

    kind: Literal["sp_pifo"] = "sp_pifo"
    queues: Integer = Field(default=8, ge=1, le=256)
    """The number of FIFOs. They share the port's buffer."""


class SpreadPifo(Approximation):
    """PIFOs that are filled in turn and served in turn: the baseline for interleaving."""

    kind: Literal["spread_pifo"] = "spread_pifo"


class InterleavedPifo(Approximation):
    """PIFOs that are served in turn, with each range of ranks spread evenly over them."""

    kind: Literal["interleaved_pifo"] = "interleaved_pifo"
    ranges: Integer = Field(default=16, ge=2, le=1024)
    """The number of ranges of ranks."""
    max_rank: Integer = Field(default=65_535, ge=1, le=2**60)
    """The highest rank that the ranges divide equally at first. A higher one stretches the last."""
    balancers: Integer = Field(default=2, ge=1, le=16)
    """The number of balancers, each with its own counts, which take arrivals in turn."""
    update_packets: Integer = Field(default=100_000, ge=1, le=2**60)
    """The packets between updates, which may merge the lightest range and split the heaviest."""
