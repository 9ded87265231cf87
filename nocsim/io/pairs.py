"""The pairs of a traffic matrix, from a file of either format."""

from typing import Any

from nocsim.files import PathLike
from nocsim.files.text import TextFile, opened
from nocsim.io.noxim import looks_like_noxim, read_noxim
from nocsim.io.traffic_matrix import read_traffic_matrix


def read_pairs(path: PathLike) -> list[dict[str, Any]]:
    """For `Matrix(pairs=...)`: from a Noxim table, a square table of loads, or rows of
    `source,destination,load`."""
    return pairs_in(path, None)


def pairs_in(path: PathLike, named_in: TextFile | None) -> list[dict[str, Any]]:
    with opened(path) as file:
        read = read_noxim if looks_like_noxim(file) else read_traffic_matrix
    return read(path, named_in)
