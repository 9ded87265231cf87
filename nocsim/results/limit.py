"""What holds a network back, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nocsim.results.observations import STALL_CAUSES
from nocsim.results.tables import Column

if TYPE_CHECKING:
    from nocsim.results.result import Result

FULL = 0.9
NEARLY_FULL = 0.7
"""In a saturated network, blocking keeps even the link that is to blame from filling."""
STARVED = 0.2
"""The share of the time without credits from which a link is held to be limited by them."""
HOT = 3
"""A hotspot receives so many times the mean."""


def describe_limit(result: Result) -> str | None:
    """None if nothing is at its limit."""
    if result.window[0] == result.window[1] or result.deadlock:
        return None
    links, use = result.tables.links, result.link_utilization
    node_link, node_use = _busiest_node_link(result)
    if hotspot := _hotspot(result):
        return hotspot
    if node_use >= max(FULL, use.max(initial=0)):
        return f"bandwidth: {node_link} is {node_use:.0%} used"
    if len(use):
        starved = np.where(_is_starved(result), _starved(result) + use, 0)
        resent = use + _resent(result)
        for cause, merit in (
            (_bandwidth, use),
            (_credits, starved),
            (_bit_errors, resent),
            (_replay, use * links.capacity / links.retry_limit),
        ):
            if words := cause(result, int(merit.argmax())):
                return words
    if not any(result.saturated):
        return None
    busiest = [(node_link, node_use), *((x.name, x.utilization) for x in result.hot_links(1))]
    name, most = max(busiest, key=lambda link: link[1])
    return f"contention: no link is full, and the busiest, {name}, is {most:.0%} used"


def describe_link(result: Result, row: int) -> str | None:
    """What holds one link back, if anything does."""
    causes = (cause(result, row) for cause in (_bandwidth, _credits, _bit_errors, _replay))
    return next(filter(None, causes), None)


def describe_stalls(result: Result) -> str | None:
    """None without `telemetry.stalls`."""
    links, nodes = result.telemetry.link_stalls, result.telemetry.node_stalls
    if not (links and nodes and (totals := result.stalls) and (whole := sum(totals.values()))):
        return None
    words = STALL_CAUSES | {"source_queue": "in the sources' queues"}
    ranked = sorted(totals, key=lambda cause: -totals[cause])
    shares = ", ".join(
        f"{totals[x] / whole:.0%} {words[x]}" for x in ranked if 200 * totals[x] > whole
    )
    stalls = np.array([np.append(getattr(links, x), getattr(nodes, x)) for x in STALL_CAUSES])
    if not stalls.any():
        return shares
    row, count = int(stalls.sum(axis=0).argmax()), len(links.no_vc)
    place = _link_name(result, row) if row < count else _to_node(result, row - count)
    cause = list(STALL_CAUSES.values())[stalls[:, row].argmax()]
    return f"{shares}; in the network most at {place} ({cause})"


def _link_name(result: Result, row: int) -> str:
    links = result.tables.links
    return result.scenario.topology.link_name(links.source[row], links.destination[row])


def _router_of(result: Result, node: int) -> str:
    return result.scenario.topology.router_name(result.tables.nodes.router[node])


def _to_node(result: Result, node: int) -> str:
    return f"{_router_of(result, node)} -> node {node}"


def _node_use(result: Result, flits: Column) -> Column:
    start, stop = result.window
    return np.asarray(flits / result.tables.nodes.capacity / (stop - start))


def _busiest_node_link(result: Result) -> tuple[str, float]:
    nodes = result.tables.nodes
    received, sent = (_node_use(result, x) for x in (nodes.window_received, nodes.window_sent))
    if received.max() >= sent.max():
        return _to_node(result, int(received.argmax())), float(received.max())
    return f"node {sent.argmax()} -> {_router_of(result, int(sent.argmax()))}", float(sent.max())


def _hotspot(result: Result) -> str | None:
    received = result.tables.nodes.window_received
    use = _node_use(result, received)
    node, alive = int(use.argmax()), result.tables.routers.alive[result.tables.nodes.router]
    enough = NEARLY_FULL if any(result.saturated) else FULL
    elsewhere = result.link_utilization.max(initial=0) >= FULL > use[node]
    if use[node] < enough or elsewhere or result.senders < 2:
        return None
    if received[node] < HOT * received[alive].mean():
        return None
    return (
        f"hotspot: node {node} receives {received[node] / received.sum():.0%} of all flits, and "
        f"{_to_node(result, node)} is {use[node]:.0%} used"
    )


def _bandwidth(result: Result, row: int) -> str | None:
    if (use := result.link_utilization[row]) < FULL:
        return None
    words = f"bandwidth: {_link_name(result, row)} is {use:.0%} used"
    own, widest = result.tables.links.capacity[row], result.tables.links.capacity.max()
    narrow = f", and is narrow: it carries {own:.3g} flits a cycle, and others {widest:.3g}"
    return words + narrow if own < widest else words


def _starved(result: Result) -> Column:
    return result.tables.links.credit_starved / max(int(result.tables.links.samples), 1)


def _is_starved(result: Result) -> Column:
    links = result.tables.links
    return (_starved(result) >= STARVED) & (links.buffer_flits < links.buffer_flits_needed)


def _credits(result: Result, row: int) -> str | None:
    if not _is_starved(result)[row]:
        return None
    links = result.tables.links
    return (
        f"credits: {_link_name(result, row)} is {result.link_utilization[row]:.0%} used, and waits "
        f"for credits {_starved(result)[row]:.0%} of the time; its buffers hold "
        f"{links.buffer_flits[row]} flits and need {links.buffer_flits_needed[row]}"
    )


def _resent(result: Result) -> Column:
    links, (start, stop) = result.tables.links, result.window
    return np.asarray(links.window_resent / links.capacity / max(stop - start, 1))


def _bit_errors(result: Result, row: int) -> str | None:
    if result.link_utilization[row] + (resent := _resent(result)[row]) < FULL:
        return None
    name = _link_name(result, row)
    return f"bit errors: {name} spends {resent:.0%} of its time sending flits again"


def _replay(result: Result, row: int) -> str | None:
    links, use = result.tables.links, result.link_utilization[row]
    if use * links.capacity[row] / links.retry_limit[row] < FULL:
        return None
    return (
        f"replay buffer: {_link_name(result, row)} is {use:.0%} used, and waits for "
        "acknowledgements; raise its replay_flits"
    )
