"""The check that a trace fits its network."""

from collections.abc import Callable

from nocsim.base.errors import InputError
from nocsim.workload.graphs.columns import Column


def require_nodes(
    source: Column, destination: Column, nodes: int | None, name: Callable[[int], str]
) -> None:
    """`name` says where a row is."""
    if nodes is None or not (beyond := (source >= nodes) | (destination >= nodes)).any():
        return
    row = int(beyond.argmax())
    key, node = ("source", source) if source[row] >= nodes else ("destination", destination)
    raise InputError(
        f"{name(row)}: {key} = {node[row]}, but the nodes are 0 to {nodes - 1}; "
        "correct it, or use a larger network"
    )
