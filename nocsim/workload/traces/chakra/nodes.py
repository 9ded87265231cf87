"""The nodes in one rank's file."""

import re
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory
from nocsim.files.text import clipped
from nocsim.workload.graphs.graph import MOST_BYTES, MOST_NAMED
from nocsim.workload.traces.chakra.records import node_records

INVALID, METADATA, LOAD, STORE, COMPUTE, SEND, RECEIVE, COLLECTIVE = range(8)
COMMUNICATION = (SEND, RECEIVE, COLLECTIVE)
_OF_COMMUNICATION = ("comm_type", "comm_size", "comm_src", "comm_dst", "comm_tag", "comm_group")
_OTHERS = ("pg_name", "involved_dim", "is_cpu_op", "num_ops", "tensor_size")
_WANTED = {name.encode(): name for name in _OF_COMMUNICATION + _OTHERS}
_BYTES_A_NODE = 1500
_PYTORCH_CALLS = (b"record_param_comms", b"c10d::send", b"c10d::recv", b"nccl:send", b"nccl:recv")
# Where PyTorch records the other end of a send or a receive, in a call's name and inputs.
_PYTORCH_PEER = re.compile(
    rb"^nccl:\w+ \d+(?:->|<-)(\d{1,9})"
    rb"|, (\d{1,9}), '(?:send|recv)'"
    rb"|^c10d::(?:send|recv_) .*, (\d{1,9}), \d+\]$"
)


@dataclass(eq=False, slots=True)
class Node:
    rank: int
    id: int
    type: int
    microseconds: int
    after: list[int]
    """Ids on the same rank."""
    control: list[int]
    attributes: dict[str, Any]
    peer: int | None = None
    """The other end that PyTorch recorded for it or for its callers: a place in its group."""

    def __str__(self) -> str:
        return f"rank {self.rank} node {self.id}"

    @property
    def on_cpu(self) -> bool:
        return bool(self.attributes.get("is_cpu_op"))

    @property
    def group(self) -> str:
        """The name of its process group, or none. Older traces have a number in comm_group."""
        name = self.attributes.get("pg_name", self.attributes.get("comm_group", ""))
        return name.decode(errors="replace") if isinstance(name, bytes) else str(name)

    def number(self, key: str, default: int | None = None, most: int = MOST_BYTES) -> int:
        if (value := self.attributes.get(key, default)) is None:
            raise InputError(f"{self} has no {key}; add it")
        if not isinstance(value, int | float) or not 0 <= value <= most or value % 1:
            raise InputError(
                f"{self} has {key} = {clipped(str(value))}, "
                f"but it should be a whole number from 0 to {most:,}"
            )
        return int(value)


@dataclass
class Nodes:
    """The nodes of all ranks, and what else their files say."""

    notes: list[str]
    listed: list[Node] = field(default_factory=list)
    """Rank by rank: each after those it waits for, and otherwise the lowest id first."""
    declarations: dict[bytes, Node] = field(default_factory=dict)
    """The inputs of the nodes with which PyTorch declares its process groups."""
    unused_attributes: set[bytes] = field(default_factory=set)

    def read(self, path: Path, rank: int) -> None:
        nodes = dict[int, Node]()
        for record in node_records(path):
            if record.id in nodes:
                raise InputError(f"two nodes have the id {record.id}; give each its own")
            nodes[record.id] = self._node(record, rank)
            if not (count := len(self.listed) + len(nodes)) % 2**14:
                require_memory(count * _BYTES_A_NODE, "the trace", at_least=True)
        for node in nodes.values():
            if absent := [id for id in node.after if id not in nodes]:
                raise InputError(f"{node} waits for node {absent[0]}, which is not there; add it")
            # A trace from PyTorch names callers here that were not recorded.
            node.control = [id for id in node.control if id in nodes and id != node.id]
        for node in nodes.values():
            if node.type in (SEND, RECEIVE):
                node.peer = _recorded_peer(node, nodes)
        self.listed += self._in_order(nodes)

    def _node(self, record: Any, rank: int) -> Node:
        attributes = {}
        for each in record.attr:
            if (name := _WANTED.get(each.name)) is None:
                self.unused_attributes.add(each.name)
            elif len(fields := each.ListFields()) > 1:
                attributes[name] = fields[-1][1]
        waits = list(dict.fromkeys(record.data_deps)), list(dict.fromkeys(record.ctrl_deps))
        node = Node(rank, record.id, record.type, record.duration_micros, *waits, attributes)
        if (
            node.type in COMMUNICATION
            and node.on_cpu
            and attributes.keys().isdisjoint(_OF_COMMUNICATION)
        ):
            node.type = COMPUTE  # the host's call; the GPU's kernel is a node of its own
        if node.type == METADATA and b'"pg_name"' in record.inputs.values:
            self.declarations.setdefault(record.inputs.values, node)
        if node.type in (SEND, RECEIVE) or record.name.startswith(_PYTORCH_CALLS):
            found = _PYTORCH_PEER.search(record.name + b" " + record.inputs.values)
            node.peer = found and int(found[found.lastindex or 0])
        return node

    def _in_order(self, nodes: dict[int, Node]) -> list[Node]:
        """PyTorch's control dependencies are its call stack, which its data ones may contradict."""
        waits = {id: list(dict.fromkeys(x.after + x.control)) for id, x in nodes.items()}
        try:
            order = _sorted(waits)
        except InputError:
            order = _sorted(waits := {id: node.after for id, node in nodes.items()})
            self.notes.append("its control dependencies close a cycle, so only data ones hold")
        for id, node in nodes.items():
            node.after = waits[id]
        return [nodes[id] for id in order]


def _recorded_peer(node: Node, nodes: dict[int, Node]) -> int | None:
    """A kernel has a copy of its caller's inputs, and that caller is within `c10d::send`."""
    caller = node
    for _ in range(2):
        if caller.peer is not None or not caller.control:
            break
        if (caller := nodes[caller.control[0]]).type != COMPUTE:
            return None
    return caller.peer


def _sorted(waits: dict[int, list[int]]) -> list[int]:
    sorter, ready, order = TopologicalSorter(waits), list[int](), []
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
        order.append(heappop(ready))
        sorter.done(order[-1])
    return order
