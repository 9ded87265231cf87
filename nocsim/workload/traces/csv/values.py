"""What either way of splitting a chunk gives."""

from typing import NamedTuple

from nocsim.workload.graphs.columns import Column


class Values(NamedTuple):
    """All that is in one column. A cell may hold no value, or several."""

    rows: Column
    numbers: Column


class Chunk(NamedTuple):
    lines: Column
    """The line of each row."""
    values: dict[str, Values]
