"""Chakra's collectives as graphs of messages."""

from collections.abc import Mapping

from nocsim.base.errors import InputError
from nocsim.files.text import clipped, located
from nocsim.workload.collectives import collective
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.traces.chakra.nodes import Node

_OPERATIONS = {
    0: "all_reduce",
    1: "reduce",
    2: "all_gather",
    5: "broadcast",
    6: "all_to_all",
    7: "reduce_scatter",
    8: "reduce_scatter",
    9: "barrier",
}
_ROOTS = {"broadcast": "comm_src", "reduce": "comm_dst"}


class Collectives:
    """A trace repeats a few collectives many times, so each is made once."""

    def __init__(self, algorithms: Mapping[str, str], notes: list[str]) -> None:
        self._algorithms, self._notes = algorithms, notes
        self._graphs: dict[tuple[str, int, int, int], MessageGraph] = {}

    def graph(self, parts: list[Node]) -> MessageGraph:
        """The messages of one collective, whose rank i is that of `parts[i]`."""
        operation = _operation(parts)
        size, root = self._bytes(operation, parts), _root(operation, parts)
        if (key := (operation, len(parts), size, root)) not in self._graphs:
            algorithm, options = self._algorithms.get(operation), {"root": root} if root else {}
            with located(str(parts[0])):
                self._graphs[key] = collective(operation, len(parts), size, algorithm, **options)
        return self._graphs[key]

    def require_algorithms_used(self) -> None:
        used = {operation for operation, *_ in self._graphs}
        if idle := sorted(self._algorithms.keys() - used):
            raise InputError(
                f"algorithms names {clipped(idle[0])}, but the trace has "
                f"{'only ' + ', '.join(sorted(used)) if used else 'no collectives'}; remove it"
            )

    def _bytes(self, operation: str, parts: list[Node]) -> int:
        """comm_size is a rank's input, which only in an all-gather is not its whole buffer."""
        sizes = {part.number("comm_size", 0 if operation == "barrier" else None) for part in parts}
        if len(sizes) > 1:
            self._notes.append(f"ranks differ in the comm_size of {operation}; the largest is used")
        return max(sizes) * (len(parts) if operation == "all_gather" else 1)


def _operation(parts: list[Node]) -> str:
    first, kind = parts[0], parts[0].number("comm_type")
    for part in parts:
        if (other := part.number("comm_type")) != kind:
            raise InputError(
                f"{first} has comm_type = {kind}, but its partner {part} has {other}; "
                "call a group's collectives in the same order on every rank"
            )
    if kind not in _OPERATIONS:
        raise InputError(
            f"{first} has comm_type = {kind}, which is not supported; use sends and receives"
        )
    return _OPERATIONS[kind]


def _root(operation: str, parts: list[Node]) -> int:
    if operation not in _ROOTS:
        return 0
    ranks, key = [part.rank for part in parts], _ROOTS[operation]
    if (root := parts[0].number(key, ranks[0])) not in ranks:
        raise InputError(f"{parts[0]} has {key} = {root}, but it should be a rank of its group")
    return ranks.index(root)
