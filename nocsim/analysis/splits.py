"""Timed changes that leave the network in parts for good."""

import numpy as np

from nocsim.analysis.islands import connected_nodes
from nocsim.config.changes import Failure
from nocsim.plan import Plan
from nocsim.topology.faults import link_keys
from nocsim.topology.network import Integers

MOST_PARTS = 4
MOST_RANGES = 4


def split_warnings(plan: Plan) -> tuple[str, ...]:
    """A warning if failures that never end cut some nodes off from others."""
    failures = [x for x in plan.scenario.changes if isinstance(x, Failure) and not x.stop_cycle]
    failures.sort(key=lambda failure: failure.start_cycle)
    if not failures or len(parts := _parts(plan, failures)) < 2:
        return ()
    # A split can heal, if the smaller part dies later.
    count = len(failures)
    while count > 1 and len(_parts(plan, failures[: count - 1])) > 1:
        count -= 1
    cause = failures[count - 1]
    named = "; ".join(map(_in_words, parts[:MOST_PARTS])) + "; ..." * (len(parts) > MOST_PARTS)
    return (
        f"changes[{plan.scenario.changes.index(cause)}] cuts the network apart for good at cycle "
        f"{cause.start_cycle:,}, which leaves {len(parts):,} parts ({named}); no packet between "
        "them arrives, so give it a stop_cycle or spare a link",
    )


def _parts(plan: Plan, failures: list[Failure]) -> list[Integers]:
    """The nodes of each part that these failures leave, the largest part first."""
    network, edges = plan.network, np.column_stack(plan.network.channels()[1:])
    dead_links = np.array([x for each in failures for x in each.links], np.int64).reshape(-1, 2)
    alive = network.alive.copy()
    alive[[x for each in failures for x in each.routers]] = False
    left = edges[~np.isin(link_keys(edges), link_keys(dead_links))]
    return connected_nodes(left, alive, network.node_router)


def _in_words(nodes: Integers) -> str:
    runs = np.split(nodes, np.flatnonzero(np.diff(nodes) > 1) + 1)
    ranges = [f"{x[0]}-{x[-1]}" if len(x) > 1 else str(x[0]) for x in runs[:MOST_RANGES]]
    rest = sum(map(len, runs[MOST_RANGES:]))
    return f"node{'s' * (len(nodes) > 1)} {', '.join(ranges)}" + f" and {rest:,} more" * (rest > 0)
