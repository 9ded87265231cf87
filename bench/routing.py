"""The default routing beside the others and beside bounds: `python -m bench.routing [WORD...]`."""

import argparse
import itertools
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import dijkstra

import nocsim as ns
from bench.routing_cases import RUN, SWITCH, cases, scenario
from nocsim.analysis.zero_load import lone_walk
from nocsim.plan import Plan, plan
from nocsim.plan.routing_function import headers_to_follow, routing_to_follow
from nocsim.routing.link_ratings import rate_links
from nocsim_kernels.routing.analysis import time_heads
from nocsim_kernels.runtime.view import View

OTHERS = ns.MinimalAdaptive(), ns.Hierarchical(), ns.UpDown(), ns.ShortestPath()
PATTERNS = ns.Transpose(load=0.1), ns.BitComplement(load=0.1), ns.RandomPermutation(load=0.1)
HALVINGS = 7
WINDOW_FLITS = 2000
"""What each node would send in a window, at least, if the network carried its bound."""
MOST_FLOWS = 16_000
"""The most variables of a linear program."""


class Saturation(NamedTuple):
    load: float
    peak: float
    """The most that was accepted of any load that was tried."""


class Row(NamedTuple):
    stretch: float
    slower_on_die: int
    of_best_other: float
    of_bound: float
    kept: float
    least_share: float


def with_long_window(case: ns.Scenario) -> ns.Scenario:
    """The less a network carries, the longer its buffers hide a load that is a little too high."""
    cycles = max(RUN.measure_cycles, round(WINDOW_FLITS / ns.check(case).throughput_bound))
    return case.replace(run=RUN.replace(measure_cycles=cycles))


def try_load(case: ns.Scenario, load: float) -> tuple[bool, float]:
    """Whether 98% of a load is accepted, and how much is."""
    result = ns.run(case.with_load(load), progress=False, threads=1)
    return result.accepted_load >= 0.98 * result.offered_load, result.accepted_load


def saturation(
    case: ns.Scenario, bound: float, low: float = 0, halvings: int = HALVINGS
) -> Saturation:
    """The highest load that is carried, by bisection."""
    high, peak = min(bound, 1), 0.0
    for _ in range(halvings):
        load = (low + high) / 2
        is_carried, accepted = try_load(case, load)
        low, high = (load, high) if is_carried else (low, load)
        peak = max(peak, accepted)
    return Saturation(low, peak)


def overload(case: ns.Scenario, found: Saturation) -> tuple[float, float]:
    """At twice the saturation load: the share of the peak, and the least node's of the mean."""
    result = ns.run(case.with_load(min(2 * found.load, 1)), progress=False, threads=1)
    sent = result.tables.nodes.window_sent[plan(case).network.live_nodes]
    return min(result.accepted_load / found.peak, 1), sent.min() / sent.mean()


def head_cycles(planned: Plan) -> Any:
    """[source, destination], among the live nodes: the latency of a lone flit."""
    live = planned.network.live_nodes
    headers = headers_to_follow(planned.routes, len(live) ** 2)
    headers["source"], headers["destination"] = live.repeat(len(live)), np.tile(live, len(live))
    routing, times = (
        routing_to_follow(planned.network, planned.routes, 0),
        np.zeros((len(headers), 2)),
    )
    time_heads(View(routing), lone_walk(planned, 1, np.zeros(0)), headers, times)
    return times[:, 0].reshape(len(live), -1)


def latencies(planned: Plan) -> tuple[float, int]:
    """The mean latency over the quickest paths', and the pairs slower than on their die alone."""
    network, own = planned.network, head_cycles(planned)
    ports, start, end = network.channels()
    ends, router = network.node_router[network.live_nodes], planned.scenario.router
    stages = "routing", "vc_allocation", "switch_allocation", "traversal"
    pipeline = sum(getattr(router, f"{stage}_cycles") for stage in stages)
    hop = pipeline + np.array([x.latency_cycles for x in network.links])[network.link[ports]]

    def quickest(cycles: np.ndarray) -> Any:
        return dijkstra(network.matrix(cycles), indices=ends)[:, ends] + own[0, 0]

    alone = quickest(np.where(network.die[start] == network.die[end], hop, 1e9))
    return own.mean() / quickest(hop).mean(), int((own > alone).sum()) * bool(network.die.any())


def flow_bound(planned: Plan) -> float:
    """The greatest uniform load that any routing could carry, as a flow to each router."""
    network, (_, start, end) = planned.network, planned.network.channels()
    nodes = np.bincount(network.node_router[network.live_nodes], minlength=network.routers)
    goals, links = np.flatnonzero(nodes), np.arange(len(start))
    if len(goals) * len(links) > MOST_FLOWS:
        return np.nan
    shape, ones = (network.routers, len(links)), np.ones(len(links))
    outflow = sparse.coo_array((ones, (start, links)), shape) - sparse.coo_array(
        (ones, (end, links)), shape
    )
    supply = np.outer(nodes[goals], nodes) / nodes.sum()
    supply[np.arange(len(goals)), goals] -= nodes[goals]
    found = linprog(
        c=np.append(np.zeros(len(goals) * len(links)), -1),
        A_eq=sparse.hstack([sparse.kron(sparse.eye(len(goals)), outflow), -supply.reshape(-1, 1)]),
        b_eq=np.zeros(supply.size),
        A_ub=sparse.hstack([*[sparse.eye(len(links))] * len(goals), 0 * ones[:, None]]),
        b_ub=rate_links(network).capacity,
        method="highs-ipm",
    )
    return min(-found.fun, 1)


def best_other(case: ns.Scenario, used: str, ceiling: float) -> tuple[float, str]:
    """The highest saturation load of the other routings that suit and are free of deadlock."""
    best = 0.0, "none"
    for routing in OTHERS:
        try:
            found = ns.check(other := case.replace(routing=routing))
        except ns.InputError:
            continue
        may_win = found.deadlock_free and found.routing != used and found.throughput_bound > best[0]
        if may_win and (not best[0] or try_load(other, best[0])[0]):
            best = max(best, (saturation(other, ceiling).load, found.routing))
    return best


def measure(name: str, case: ns.Scenario) -> Row:
    case = with_long_window(case)
    found, planned = ns.check(case), plan(case)
    assert found.deadlock_free
    ceiling = 1.5 * found.throughput_bound  # one for all, so that all are tried at the same loads
    own, (other, which) = saturation(case, ceiling), best_other(case, found.routing, ceiling)
    row = Row(
        *latencies(planned),
        own.load / (other or np.nan),
        own.load / flow_bound(planned),
        *overload(case, own),
    )
    print(
        f"| {name} | {found.routing} | {row.stretch:.3f} | {row.slower_on_die} | {own.load:.3f} "
        f"| {other:.3f}, {which} | {row.of_bound:.2f} | {row.kept:.2f} | {row.least_share:.2f} |",
        flush=True,
    )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="only networks with one in the name")
    words = parser.parse_args().words
    warnings.simplefilter("ignore", ns.NocsimWarning)
    print(
        "| Network | Routing | Latency / quickest | Slower on die | Saturation | Best other "
        "| Of the bound | Kept at twice | Least node |\n" + "|---" * 9 + "|"
    )
    rows = [measure(name, x) for name, x in cases().items() if any(word in name for word in words)]
    for key, values in zip(Row._fields, zip(*rows, strict=True), strict=True):
        known = [each for each in values if not np.isnan(each)] or [np.nan]
        least, median, most = np.percentile(known, [0, 50, 100])
        print(f"{key}: least {least:.3f}, median {median:.3f}, most {most:.3f}")
    if words == [""]:
        yardsticks()


def yardsticks() -> None:
    """Whole networks under their own routing, and traffic that the default is not tuned to."""
    tree = scenario(ns.FatTree(arity=4, levels=3), router=SWITCH)
    print(f"built-in fat tree: {saturation(tree, 1).load:.3f}")
    for name, pattern in itertools.product(("4x4 dies, 2 links", "4x4 dies, 1 dead"), PATTERNS):
        case = with_long_window(cases()[name].replace(traffic=pattern))
        own, other = (saturation(case.replace(routing=x), 1).load for x in (ns.Auto(), OTHERS[0]))
        print(f"{name}, {pattern.kind}: {own:.3f}, and {other:.3f} under {OTHERS[0].kind}")
    for side in (8, 16):
        mesh = with_long_window(scenario(ns.Mesh(shape=(side, side))))
        found = saturation(mesh, 4 / side)
        kept, least = overload(mesh, found)
        print(
            f"whole {side}x{side} mesh: {found.load:.3f}, {found.load * side / 4:.2f} of its "
            f"bound, {kept:.2f} kept, least node {least:.2f}"
        )


if __name__ == "__main__":
    main()
