"""The nodes in one rank's file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.files.text import clipped
from nocsim.workload.graphs.graph import MOST_BYTES, MOST_NAMED
from nocsim.workload.traces.chakra.schema import message_classes
from nocsim.workload.traces.stream import unpacked

INVALID, METADATA, COMPUTE, SEND, RECEIVE, COLLECTIVE = 0, 1, 4, 5, 6, 7
_WANTED = (b"comm_", b"pg_name", b"is_cpu_op", b"involved_dim")


@dataclass(eq=False, slots=True)
class Node:
    rank: int
    id: int
    type: int
    microseconds: int
    after: list[int]
    """Ids on the same rank."""
    attributes: dict[str, Any]

    def __str__(self) -> str:
        return f"rank {self.rank} node {self.id}"

    def number(self, key: str, default: int | None = None, most: int = MOST_BYTES) -> int:
        if (value := self.attributes.get(key, default)) is None:
            raise InputError(f"{self} has no {key}; add it")
        if not isinstance(value, int | float) or not 0 <= value <= most or value % 1:
            raise InputError(
                f"{self} has {key} = {clipped(str(value))}, "
                f"but it should be a whole number from 0 to {most:,}"
            )
        return int(value)


def read_nodes(path: Path, rank: int) -> list[Node]:
    """A rank's nodes, each after those it waits for, and otherwise the lowest id first."""
    nodes, controls = dict[int, Node](), dict[int, list[int]]()
    for record in _records(path):
        if record.id in nodes:
            raise InputError(f"two nodes have the id {record.id}; give each its own")
        timed = (rank, record.id, record.type, record.duration_micros)
        nodes[record.id] = Node(*timed, list(record.data_deps), _attributes(record))
        controls[record.id] = list(record.ctrl_deps)
    for node in nodes.values():
        if absent := [id for id in node.after if id not in nodes]:
            raise InputError(f"{node} waits for node {absent[0]}, which is not there; add it")
        # A trace from PyTorch names callers here that were not recorded.
        callers = [id for id in controls[node.id] if id in nodes and id != node.id]
        node.after = list(dict.fromkeys(node.after + callers))
    return list(_in_order(nodes))


def _records(path: Path) -> Iterator[Any]:
    classes = message_classes()
    from google.protobuf.message import DecodeError
    from google.protobuf.proto import parse_length_prefixed

    with unpacked(path) as stream:
        data = io.BytesIO(stream.read())
    start = 0
    try:
        if parse_length_prefixed(classes["Metadata"], data) is None:
            raise EOFError
        start = data.tell()
        while (record := parse_length_prefixed(classes["Node"], data)) is not None:
            yield record
            start = data.tell()
    except (DecodeError, ValueError, OverflowError, EOFError):
        raise InputError(
            f"the record at byte {start:,} is cut short or is not Chakra's; copy the file again"
        ) from None


def _attributes(record: Any) -> dict[str, Any]:
    return {
        each.name.decode(errors="replace"): each.ListFields()[-1][1]
        for each in record.attr
        if each.name.startswith(_WANTED) and len(each.ListFields()) > 1
    }


def _in_order(nodes: dict[int, Node]) -> Iterator[Node]:
    sorter, ready = TopologicalSorter({id: node.after for id, node in nodes.items()}), list[int]()
    try:
        sorter.prepare()
    except CycleError as error:
        ids = error.args[1][::-1]
        chain = " waits for ".join(f"node {id}" for id in ids[:MOST_NAMED])
        more = " and so on" * (len(ids) > MOST_NAMED)
        raise InputError(f"the dependencies form a cycle: {chain}{more}") from None
    while sorter.is_active():
        for id in sorter.get_ready():
            heappush(ready, id)
        yield nodes[id := heappop(ready)]
        sorter.done(id)
