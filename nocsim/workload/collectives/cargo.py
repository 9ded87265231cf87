"""What a message of a collective carries, from which its size follows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nocsim.workload.graphs.columns import Column


@dataclass(frozen=True, eq=False)
class Span:
    """The bytes from `start` up to `stop` of the buffer. Arrays give each message its own."""

    start: Any
    stop: Any

    @property
    def bytes(self) -> Any:
        return self.stop - self.start

    def edge(self, place: Any, parts: int) -> Any:
        """Where a part starts. The first parts are a byte longer if they cannot all be equal."""
        each, spare = np.divmod(self.bytes, parts)
        return self.start + place * each + np.minimum(place, spare)

    def part(self, place: Any, parts: int) -> Self:
        return type(self)(self.edge(place, parts), self.edge(place + 1, parts))

    def pieces(self, piece_bytes: int | None) -> Self:
        """One span as a column of pieces, with a shorter last one."""
        step = piece_bytes or self.bytes
        starts = np.arange(self.start, self.stop, step)[:, None]
        return type(self)(starts, np.minimum(starts + step, self.stop))


@dataclass(frozen=True, eq=False)
class Blocks:
    """Blocks of an all-to-all. The one in slot j started j ranks before the rank that it is for."""

    slots: Column
    """The last axis lists those of one message."""
    block_bytes: int

    @property
    def bytes(self) -> int:
        return int(self.slots.shape[-1]) * self.block_bytes


Cargo = Span | Blocks
