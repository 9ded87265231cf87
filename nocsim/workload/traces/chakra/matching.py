"""Which nodes of different ranks are the same communication."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from nocsim.base.errors import InputError
from nocsim.workload.traces.chakra.nodes import COLLECTIVE, RECEIVE, SEND, Node


def match_sends(nodes: list[Node], ranks: int) -> Iterator[tuple[Node, Node]]:
    """Each send with its receive: those of one source, destination and tag pair up in order."""
    channels: dict[tuple[int, int, int], dict[int, list[Node]]] = {}
    for node in nodes:
        if node.type in (SEND, RECEIVE):
            channel = channels.setdefault(_channel(node, ranks), {SEND: [], RECEIVE: []})
            channel[node.type].append(node)
    for (source, destination, tag), ends in channels.items():
        for send, receive in zip_longest(ends[SEND], ends[RECEIVE]):
            if send is None:
                what = f"{receive} receives from rank {source} with tag {tag}"
                raise InputError(f"{what}, but there is no send for it; add one")
            if receive is None:
                what = f"{send} sends to rank {destination} with tag {tag}"
                raise InputError(f"{what}, but there is no receive for it; add one")
            yield send, receive


def _channel(node: Node, ranks: int) -> tuple[int, int, int]:
    own, other = ("comm_src", "comm_dst") if node.type == SEND else ("comm_dst", "comm_src")
    if (named := node.number(own, node.rank)) != node.rank:
        raise InputError(f"{node} has {own} = {named}, but it should be its own rank")
    peer, tag = node.number(other, most=ranks - 1), node.number("comm_tag", 0)
    return (node.rank, peer, tag) if node.type == SEND else (peer, node.rank, tag)


def match_collectives(nodes: list[Node], ranks: int) -> Iterator[list[Node]]:
    """The node of each member. A process group is the ranks that name it, and the default all."""
    groups: dict[str, dict[int, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes:
        if node.type == COLLECTIVE:
            groups[_group(node)][node.rank].append(node)
    for name, calls in groups.items():
        members = sorted(calls) if name else range(ranks)
        for parts in zip_longest(*(calls[rank] for rank in members)):
            if None in parts:
                raise InputError(
                    f"{next(filter(None, parts))} is a collective that rank "
                    f"{members[parts.index(None)]} does not join; add it there, or set pg_name"
                )
            yield list(parts)


def _group(node: Node) -> str:
    if (name := node.attributes.get("pg_name", b"")) != b"":
        return str(name)
    if not all(getattr(node.attributes.get("involved_dim"), "values", ())):
        raise InputError(
            f"{node} leaves out a dimension in involved_dim, but ranks have no dimensions here; "
            "name its group in pg_name"
        )
    return ""
