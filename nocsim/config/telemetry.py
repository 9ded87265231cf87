"""The settings of telemetry: what a run records beyond the statistics that are always kept."""

from typing import Self

from pydantic import Field, model_validator

from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import Integer, Model, Real


class Telemetry(Model):
    """Optional measurements. All are off by default, and none changes a figure or the digest."""

    stalls: bool = False
    """Count the cycles that flits wait at each link, by cause, and how full its buffers are."""
    window_cycles: Integer | None = Field(default=None, ge=1, le=MAX_CYCLES)
    """Record load and latency for every so many cycles of the whole run."""
    link_windows: bool = False
    """Record each link's flits in each of those windows too, as an animation needs."""
    matrix: bool = False
    """Count the measured packets and their latency by source and destination."""
    matrix_rows: Integer = Field(default=1024, ge=1, le=8192)
    """The most rows and columns of the matrix. With more nodes, each stands for several."""
    packets: bool = False
    """Keep a record of every packet that arrives."""
    traced_fraction: Real = Field(default=0.0, ge=0, le=1)
    """The share of the packets, chosen at random, that are recorded hop by hop."""

    @property
    def on(self) -> bool:
        return self.to_dict() != Telemetry().to_dict()

    @model_validator(mode="after")
    def _details_have_their_subject(self) -> Self:
        if self.link_windows and not self.window_cycles:
            raise ValueError("link_windows needs window_cycles; set that too")
        if self.matrix_rows != type(self).model_fields["matrix_rows"].default and not self.matrix:
            raise ValueError("matrix_rows needs matrix = true; set that too")
        return self
