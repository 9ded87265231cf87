"""What holds a network back, in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from nocsim.results.result import Result

FULL = 0.9
STARVED = 0.2
"""The share of the time without credits from which a link is held to be limited by them."""


def _busiest(result: Result) -> tuple[str, float]:
    """Of all links, those of the nodes too."""
    nodes, name, (start, stop) = (
        result.tables.nodes,
        result.scenario.topology.router_name,
        result.window,
    )
    links = [(link.name, link.utilization) for link in result.hot_links(1)]
    for flits, form in (
        (nodes.window_received, "{} -> node {}"),
        (nodes.window_sent, "node {1} -> {0}"),
    ):
        use = flits / nodes.capacity / (stop - start)
        links.append(
            (form.format(name(nodes.router[use.argmax()]), use.argmax()), float(use.max()))
        )
    return max(links, key=lambda link: link[1])


def describe_limit(result: Result) -> str | None:
    """None if nothing is at its limit."""
    if result.window[0] == result.window[1] or result.deadlock:
        return None
    name, use = _busiest(result)
    if use >= FULL:
        return f"bandwidth: {name} is {use:.0%} used"

    links, use_of = result.tables.links, result.link_utilization
    starved = links.credit_starved / max(int(links.samples), 1)
    short = np.flatnonzero((starved >= STARVED) & (links.buffer_flits < links.buffer_flits_needed))
    if len(short):
        row = short[(starved + use_of)[short].argmax()]
        link = result.scenario.topology.link_name(links.source[row], links.destination[row])
        return (
            f"credits: {link} is {use_of[row]:.0%} used, and waits for credits {starved[row]:.0%} "
            f"of the time; its buffers hold {links.buffer_flits[row]} flits and need "
            f"{links.buffer_flits_needed[row]}"
        )
    resent = links.window_resent / links.capacity / (result.window[1] - result.window[0])
    if len(resent) and (use_of + resent)[row := (use_of + resent).argmax()] >= FULL:
        link = result.scenario.topology.link_name(links.source[row], links.destination[row])
        return f"bit errors: {link} spends {resent[row]:.0%} of its time sending flits again"
    of_retry_limit = use_of * links.capacity / links.retry_limit
    if len(resent) and of_retry_limit[row := of_retry_limit.argmax()] >= FULL:
        link = result.scenario.topology.link_name(links.source[row], links.destination[row])
        return (
            f"replay buffer: {link} is {use_of[row]:.0%} used, and waits for acknowledgements; "
            "raise its replay_flits"
        )
    if any(result.saturated):
        return f"contention: no link is full, and the busiest, {name}, is {use:.0%} used"
    return None
