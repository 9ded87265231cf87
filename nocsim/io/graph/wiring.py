"""What a graph file can say, and how that becomes the fields of a `Graph`."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nocsim.base.errors import InputError
from nocsim.base.limits import MAX_LATENCY_CYCLES, MAX_ROUTERS
from nocsim.config.link import PHYSICAL_TWIN
from nocsim.files.text import whole_number

_TWIN = PHYSICAL_TWIN | {twin: key for key, twin in PHYSICAL_TWIN.items()}


class Wire(NamedTuple):
    """A link, with its latency each way where the file gives one."""

    routers: tuple[int, int]
    there_cycles: int | None
    back_cycles: int | None
    one_way: bool | None = None
    settings: dict[str, float] | None = None
    """Other keys of its `Link`, the same each way."""


@dataclass(frozen=True)
class Wiring:
    wires: list[Wire]
    nodes: list[int] | None = None
    """The router of each node, unless node i is on router i."""
    node_cycles: dict[int, int] = field(default_factory=dict)

    def graph_fields(self, link: object = None, node_link: object = None) -> dict[str, Any]:
        """The fields of a `Graph`. What the file says of a link goes over `link` or `node_link`."""
        fields: dict[str, Any] = {"edges": [_edge(wire, link) for wire in self.wires]}
        if self.nodes:
            fields["nodes"] = self.nodes
        if self.node_cycles:
            fields["node_links"] = {
                node: _link(node_link, cycles) for node, cycles in self.node_cycles.items()
            }
        return fields


def _link(
    table: object, cycles: int | None, more: dict[str, float] | None = None
) -> dict[str, Any]:
    """Each of these settings takes the place of the same in another unit."""
    link: dict[str, Any] = {"latency_cycles": 1}
    own = (more or {}) | ({"latency_cycles": cycles} if cycles else {})
    for given in (table if isinstance(table, dict) else {}, own):
        link = {key: value for key, value in link.items() if _TWIN.get(key) not in given} | given
    return link


def _edge(wire: Wire, table: object) -> dict[str, Any]:
    there, back = (_link(table, x, wire.settings) for x in (wire.there_cycles, wire.back_cycles))
    return {
        "routers": wire.routers,
        "link": there if there != _link(table, None) else None,
        "reverse_link": back if back != there else None,
        "one_way": wire.one_way,
    }


def number_of(kind: str, text: str) -> int:
    """The number of a router or a node."""
    return whole_number(kind, text, 0, MAX_ROUTERS - 1)


def latency_cycles(text: str) -> int:
    return whole_number("latency", text, 1, MAX_LATENCY_CYCLES)


def require_two_routers(start: int, end: int) -> None:
    if start == end:
        raise InputError(f"it joins router {start} to itself; remove that link")


def require_no_gaps(kind: str, numbers: Collection[int]) -> None:
    """Refuse gaps in `numbers`, which are the distinct routers, or nodes, that have a link."""
    if missing := set(range(len(numbers))).difference(numbers):
        raise InputError(
            f"{kind} {min(missing)} has no link, but {kind} {max(numbers)} has; "
            f"number the {kind}s from 0, without gaps"
        )
