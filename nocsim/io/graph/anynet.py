"""BookSim's anynet files: lines such as `router 0 node 0 router 1 router 8 4`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_TITLE_CHARACTERS
from nocsim.files.text import TextFile, clipped, located
from nocsim.io.graph.wiring import (
    Wire,
    Wiring,
    latency_cycles,
    number_of,
    require_no_gaps,
    require_two_routers,
)

_COMMENT = "#|//"
_MENTION = re.compile(r"\b(router|node)\s+\d", re.IGNORECASE)
_NO_TITLE = re.compile(rf"{_MENTION.pattern}|^\W*+(rout|nod)[a-z]*+\W*+\d", re.IGNORECASE)
_ROW_OF_NUMBERS = re.compile(r'[\s"]*+\d++[\s",;|]++\d')


class _Item(NamedTuple):
    kind: str
    number: int
    cycles: int | None


def looks_like_anynet(file: TextFile) -> bool:
    """An edge list can have the header `router 1, router 2`, but numbers alone follow it."""
    top = TextFile(file.path, file.text[:MAX_TITLE_CHARACTERS]).lines(_COMMENT)
    lines = list(dropwhile(lambda x: not _MENTION.match(x), (line.lstrip() for _, line in top)))
    return bool(lines) and not any(map(_ROW_OF_NUMBERS.match, lines))


def read_anynet(file: TextFile) -> Wiring:
    listing = _Listing(file.notes)
    below_title = dropwhile(lambda line: not _NO_TITLE.search(line[1]), file.lines(_COMMENT))
    for number, line in below_title:
        with located(f"line {number}"):
            head, *others = _items(line)
            if head.cycles:
                raise InputError(
                    f"a latency follows {head.kind} {head.number}, which starts the line; "
                    "write it after the far end of its link"
                )
            for other in others:
                listing.join(head, other)
    return listing.wiring()


def _items(line: str) -> Iterator[_Item]:
    for phrase in re.split(r"\s(?=(?:router|node)\b)", line.lower().strip()):
        match phrase.rstrip(" \t,;").split():
            case ["router" | "node" as kind, number]:
                yield _Item(kind, number_of(kind, number), None)
            case ["router" | "node" as kind, number, cycles]:
                yield _Item(kind, number_of(kind, number), latency_cycles(cycles))
            case _:
                raise InputError(
                    f"'{clipped(phrase)}' is not understood; "
                    "write router N or node N, with a latency after it if you like"
                )


@dataclass
class _Listing:
    """The links that have been read so far."""

    notes: list[str]
    cycles: dict[tuple[int, int], int | None] = field(default_factory=dict)
    """By the routers from and to, each direction that the file lists."""
    router_of: dict[int, int] = field(default_factory=dict)
    node_cycles: dict[int, int] = field(default_factory=dict)

    def join(self, head: _Item, other: _Item) -> None:
        match head.kind, other.kind:
            case "router", "router":
                self._link(head.number, other.number, other.cycles)
            case "router", "node":
                self._attach(other.number, head.number, other.cycles)
            case "node", "router":
                self._attach(head.number, other.number, other.cycles)
            case _:
                raise InputError(
                    f"it joins node {head.number} to node {other.number}; put a router between them"
                )

    def _link(self, start: int, end: int, cycles: int | None) -> None:
        require_two_routers(start, end)
        if (start, end) in self.cycles:
            self.notes.append(
                "a link that is listed twice in one direction is one link, "
                "with the later latency, as in BookSim"
            )
        self.cycles[start, end] = cycles

    def _attach(self, node: int, router: int, cycles: int | None) -> None:
        if (first := self.router_of.setdefault(node, router)) != router:
            raise InputError(f"node {node} is on routers {first} and {router}; keep one of them")
        if cycles:
            self.node_cycles[node] = cycles

    def wiring(self) -> Wiring:
        if not self.router_of:
            raise InputError("it has no nodes; add them as in 'router 0 node 0'")
        pairs = sorted({(min(pair), max(pair)) for pair in self.cycles})
        routers = {router for pair in pairs for router in pair}.union(self.router_of.values())
        require_no_gaps("router", routers)
        require_no_gaps("node", self.router_of)
        self._note_surprising_latencies()
        nodes = [router for _, router in sorted(self.router_of.items())]
        return Wiring(
            wires=[
                Wire(ends, self.cycles.get(ends), self.cycles.get(ends[::-1])) for ends in pairs
            ],
            nodes=None if nodes == sorted(routers) else nodes,
            node_cycles=self.node_cycles,
        )

    def _note_surprising_latencies(self) -> None:
        one_way = [
            (start, end, cycles)
            for (start, end), cycles in self.cycles.items()
            if cycles not in (None, 1) and self.cycles.get((end, start)) is None
        ]
        if one_way:
            start, end, cycles = one_way[0]
            others = f" and {len(one_way) - 1} more" if len(one_way) > 1 else ""
            self.notes.append(
                f"the link from router {start} to router {end}{others}: the latency holds in that "
                "direction only, as in BookSim; "
                f"for both, write 'router {end} router {start} {cycles}' too"
            )
        if slow := [node for node, cycles in self.node_cycles.items() if cycles > 1]:
            self.notes.append(
                f"a latency after a node, as for node {slow[0]}, is that of the node's own link; "
                "BookSim gives it to a link towards the router of that number"
            )
