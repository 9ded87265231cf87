"""What holds a network back, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nocsim.results.result import Result

FULL = 0.9
STARVED = 0.2
"""The share of the time without credits from which a link is held to be limited by them."""


def describe_limit(result: Result) -> str | None:
    """None if nothing is at its limit."""
    if result.window[0] == result.window[1] or result.deadlock:
        return None
    name, use = _busiest(result)
    if use >= FULL:
        return f"bandwidth: {name} is {use:.0%} used"
    if len(result.tables.links.source) and (cause := _credits(result) or _retry(result)):
        return cause
    if any(result.saturated):
        return f"contention: no link is full, and the busiest, {name}, is {use:.0%} used"
    return None


def _link_name(result: Result, row: int) -> str:
    links = result.tables.links
    return result.scenario.topology.link_name(links.source[row], links.destination[row])


def _busiest(result: Result) -> tuple[str, float]:
    """Of all links, those of the nodes too."""
    nodes, (start, stop) = result.tables.nodes, result.window
    links = [(link.name, link.utilization) for link in result.hot_links(1)]
    ways = {
        "{router} -> node {node}": nodes.window_received,
        "node {node} -> {router}": nodes.window_sent,
    }
    for form, flits in ways.items():
        use = flits / nodes.capacity / (stop - start)
        router = result.scenario.topology.router_name(nodes.router[use.argmax()])
        links.append((form.format(router=router, node=use.argmax()), float(use.max())))
    return max(links, key=lambda link: link[1])


def _credits(result: Result) -> str | None:
    links, use = result.tables.links, result.link_utilization
    starved = links.credit_starved / max(int(links.samples), 1)
    short = (starved >= STARVED) & (links.buffer_flits < links.buffer_flits_needed)
    if not short.any():
        return None
    row = int(((starved + use) * short).argmax())
    return (
        f"credits: {_link_name(result, row)} is {use[row]:.0%} used, and waits for credits "
        f"{starved[row]:.0%} of the time; its buffers hold {links.buffer_flits[row]} flits and "
        f"need {links.buffer_flits_needed[row]}"
    )


def _retry(result: Result) -> str | None:
    links, use, (start, stop) = result.tables.links, result.link_utilization, result.window
    resent = links.window_resent / links.capacity / (stop - start)
    if (use + resent)[row := int((use + resent).argmax())] >= FULL:
        return (
            f"bit errors: {_link_name(result, row)} spends {resent[row]:.0%} of its time "
            "sending flits again"
        )
    of_limit = use * links.capacity / links.retry_limit
    if of_limit[row := int(of_limit.argmax())] >= FULL:
        return (
            f"replay buffer: {_link_name(result, row)} is {use[row]:.0%} used, and waits for "
            "acknowledgements; raise its replay_flits"
        )
    return None
