"""Which nodes of different ranks are the same communication."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from nocsim.base.errors import InputError
from nocsim.workload.traces.chakra.groups import Group, Groups
from nocsim.workload.traces.chakra.nodes import COLLECTIVE, RECEIVE, SEND, Node


def match_sends(nodes: list[Node], groups: Groups) -> Iterator[tuple[Node, Node]]:
    """Each send with its receive: those of one source, destination, tag and group, in order."""
    channels: dict[tuple[int, int, int, str], dict[int, list[Node]]] = {}
    for node in nodes:
        if node.type in (SEND, RECEIVE):
            channel = channels.setdefault(_channel(node, groups), {SEND: [], RECEIVE: []})
            channel[node.type].append(node)
    for (source, destination, tag, _), ends in channels.items():
        for send, receive in zip_longest(ends[SEND], ends[RECEIVE]):
            if send is None:
                what = f"{receive} receives from rank {source} with tag {tag}"
                raise InputError(f"{what}, but there is no send for it; add one")
            if receive is None:
                what = f"{send} sends to rank {destination} with tag {tag}"
                raise InputError(f"{what}, but there is no receive for it; add one")
            yield send, receive


def _channel(node: Node, groups: Groups) -> tuple[int, int, int, str]:
    own, other = ("comm_src", "comm_dst") if node.type == SEND else ("comm_dst", "comm_src")
    if (named := node.number(own, node.rank)) != node.rank:
        raise InputError(f"{node} has {own} = {named}, but it should be its own rank")
    if other in node.attributes:
        peer, group = node.number(other, most=groups.ranks - 1), ""
    else:
        peer, group = _peer_in(groups.of(node), node, other), node.group
    ends = (node.rank, peer) if node.type == SEND else (peer, node.rank)
    return *ends, node.number("comm_tag", 0), group


def _peer_in(group: Group, node: Node, key: str) -> int:
    """Chakra's converter gives PyTorch's sends and receives no attribute for the other end."""
    if len(group.ranks) == 2:
        return sum(group.ranks) - node.rank
    if node.peer is None:
        raise InputError(f"{node} has no {key}, and its inputs do not name the other rank; add it")
    if node.peer >= len(group.ranks):
        raise InputError(
            f"{node} is with member {node.peer} of a group that has {len(group.ranks)} here; "
            "give every rank's file, and list the group in comm_groups"
        )
    return group.ranks[node.peer]


def match_collectives(nodes: list[Node], groups: Groups) -> Iterator[tuple[Group, list[Node]]]:
    """Each collective's group, and the node of each member."""
    calls: dict[str, dict[int, list[Node]]] = defaultdict(lambda: defaultdict(list))
    named = {}
    for node in nodes:
        if node.type == COLLECTIVE:
            group = groups.of(node)
            named[group.name] = group
            calls[group.name][node.rank].append(node)
    for name, group in named.items():
        for parts in zip_longest(*(calls[name][rank] for rank in group.ranks)):
            if None in parts:
                raise InputError(
                    f"{next(filter(None, parts))} is a collective that rank "
                    f"{group.ranks[parts.index(None)]} does not join; add it there, or set pg_name"
                )
            yield group, list(parts)
