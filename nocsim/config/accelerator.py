"""The speed of the processor at a node, and of the memory that lies outside it."""

from pydantic import Field

from nocsim.base.model import Integer, Model, Real


class Accelerator(Model):
    """A roofline: work takes as long as its arithmetic or its memory traffic, whichever is more."""

    tflops: Real = Field(ge=1e-9, le=1e12)
    """Its peak, in 10¹² operations a second."""
    memory_gbytes_per_s: Real = Field(ge=1e-9, le=1e15)
    """The bandwidth of its own memory, in 10⁹ bytes a second."""

    def nanoseconds(self, operations: float, memory_bytes: float) -> float:
        """The time for so many operations, on so many bytes."""
        return max(operations / self.tflops / 1e3, memory_bytes / self.memory_gbytes_per_s)


class RemoteMemory(Model):
    """Memory that ranks reach outside the network."""

    gbytes_per_s: Real = Field(ge=1e-9, le=1e15)
    """Its bandwidth, in 10⁹ bytes a second."""
    latency_ns: Real = Field(default=0.0, ge=0, le=1e15)
    """What each load or store takes besides."""
    shared_by: Integer | None = Field(default=None, ge=1, lt=2**31)
    """So many consecutive ranks share one, which serves an access at a time. Default: no access
    waits for another."""

    def nanoseconds(self, size_bytes: float) -> float:
        """The time for a load or a store."""
        return self.latency_ns + size_bytes / self.gbytes_per_s
