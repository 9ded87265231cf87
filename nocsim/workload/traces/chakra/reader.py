"""One graph of messages from the nodes of all the ranks."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_CYCLES, require_memory
from nocsim.files.text import located
from nocsim.workload.graphs import MessageBuilder, MessageGraph
from nocsim.workload.traces.chakra.collectives import Collectives
from nocsim.workload.traces.chakra.files import rank_files
from nocsim.workload.traces.chakra.matching import match_collectives, match_sends
from nocsim.workload.traces.chakra.nodes import (
    COLLECTIVE,
    COMPUTE,
    INVALID,
    METADATA,
    RECEIVE,
    SEND,
    Node,
    read_nodes,
)
from nocsim.workload.traces.chakra.turns import take_turns

MOST_NAMED_ROWS = 10**6
"""Beyond this, names would take far more memory than the graph."""
_BYTES_A_ROW = 400
_UNTIMED = (INVALID, METADATA, SEND, RECEIVE, COLLECTIVE)


def read_chakra(
    path: Path,
    most_ranks: int | None,
    algorithms: Mapping[str, str],
    clock_ghz: float,
    flit_bytes: int,
    notes: list[str],
) -> MessageGraph:
    files = rank_files(path)
    nodes, rows = _read_ranks(files, most_ranks), _Rows()
    cycles = {node: _cycles(node, clock_ghz) for node in nodes if node.type != SEND}
    rows.add_delays(cycles)
    rows.add_sends(dict(match_sends(nodes, len(files))))
    collectives = Collectives(algorithms, notes)
    calls = [(parts, collectives.graph(parts)) for parts in match_collectives(nodes, len(files))]
    collectives.require_algorithms_used()
    require_memory(_BYTES_A_ROW * sum(len(graph) for _, graph in calls), "expanding collectives")
    for parts, graph in calls:
        rows.add_collective(parts, graph)
    rows.add_waits(nodes)
    rows.add_turns([node for node in nodes if node.type == COMPUTE and cycles[node]], flit_bytes)
    return rows.build()


def _read_ranks(files: list[Path], most_ranks: int | None) -> list[Node]:
    if most_ranks is not None and len(files) > most_ranks:
        raise InputError(
            f"{files[-1].name} is rank {len(files) - 1}, but the nodes are 0 to {most_ranks - 1}; "
            "use a larger network"
        )
    nodes = []
    for rank, file in enumerate(files):
        with located(file.name):
            nodes += read_nodes(file, rank)
    if not nodes:
        raise InputError("its files have no nodes; check that it is the trace you meant")
    return nodes


def _cycles(node: Node, clock_ghz: float) -> int:
    """A node's compute time. What the recorded communication took is left to the network."""
    cycles = 0 if node.type in _UNTIMED else node.microseconds * 1000 * clock_ghz
    if cycles > MAX_CYCLES:
        raise InputError(
            f"{node} takes {node.microseconds:,} µs, but the limit is {MAX_CYCLES:,} cycles"
        )
    return round(cycles)


class _Rows:
    def __init__(self) -> None:
        self._builder = MessageBuilder()
        self._starts: dict[Node, int] = {}
        self._collective_ends: dict[Node, int] = {}
        self._expansions: list[tuple[Node, int]] = []

    def add_delays(self, cycles: dict[Node, int]) -> None:
        rows = self._builder.compute([node.rank for node in cycles], list(cycles.values()))
        self._starts.update(zip(cycles, rows.tolist(), strict=True))

    def add_sends(self, receives: dict[Node, Node]) -> None:
        sends = sorted(receives, key=lambda send: (send.rank, send.id))
        rows = self._builder.send(
            [send.rank for send in sends],
            [receives[send].rank for send in sends],
            bytes=[max(1, send.number("comm_size")) for send in sends],
        )
        self._starts.update(zip(sends, rows.tolist(), strict=True))
        self._builder.wait([self._starts[receives[send]] for send in sends], after=rows)

    def add_collective(self, parts: list[Node], graph: MessageGraph) -> None:
        before, starts = len(self._builder), np.array([self._starts[part] for part in parts])
        ends = self._builder.include(graph, [part.rank for part in parts], after=starts)
        self._collective_ends.update(zip(parts, ends.tolist(), strict=True))
        self._expansions.append((parts[0], len(self._builder) - before))

    def add_waits(self, nodes: list[Node]) -> None:
        """A send is done, for its own rank, once it has left."""
        by_id = {(node.rank, node.id): node for node in nodes}
        waits: dict[str, list[tuple[int, int]]] = {"after": [], "after_sent": []}
        for node in nodes:
            for earlier in (by_id[node.rank, id] for id in node.after):
                end = self._collective_ends.get(earlier, self._starts[earlier])
                key = "after_sent" if earlier.type == SEND else "after"
                waits[key].append((self._starts[node], end))
        for key, pairs in waits.items():
            waiters, ends = np.array(pairs, np.int64).reshape(-1, 2).T
            self._builder.wait(waiters, **{key: ends})

    def add_turns(self, computes: list[Node], flit_bytes: int) -> None:
        """A rank has one CPU and one GPU."""
        processors = {
            self._starts[node]: (node.rank, bool(node.attributes.get("is_cpu_op")))
            for node in computes
        }
        if len(set(processors.values())) < len(processors):
            later, earlier = take_turns(self.build(), processors, flit_bytes).T
            self._builder.wait(later, after=earlier)

    def build(self) -> MessageGraph:
        if len(self._builder) > MOST_NAMED_ROWS:
            return self._builder.build()
        ids = [f"rank{node.rank}/node{node.id}" for node in self._starts]
        for node, rows in self._expansions:
            ids += [f"rank{node.rank}/node{node.id}/{row}" for row in range(rows)]
        return self._builder.build(ids)
