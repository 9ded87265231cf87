"""The arrays behind traffic: classes, sources and their random processes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nocsim.topology.network import Integers
from nocsim.workload.base import Pattern, Traffic
from nocsim_kernels.layout import (
    CHOICE,
    CURSOR,
    ENDPOINT,
    GEOMETRIC,
    NEVER,
    SOURCE,
    TRAFFIC_CLASS,
    Array,
)
from nocsim_kernels.machine import SCAN
from nocsim_kernels.random import BURST, DRAW_BITS, PACKET_GAP, SILENCE


def source_state(
    traffic: Sequence[Traffic],
    patterns: Sequence[Pattern],
    nodes: Integers,
    random: np.random.Generator,
) -> dict[str, Any]:
    """`nodes` lists the node of each endpoint."""
    endpoint_of = np.zeros(nodes.max() + 1, np.int32)
    endpoint_of[nodes] = np.arange(len(nodes))
    owner = np.concatenate([endpoint_of[pattern.sources] for pattern in patterns])
    order = np.argsort(owner, kind="stable")

    endpoint = np.zeros(len(nodes), ENDPOINT)
    counts = np.bincount(owner, minlength=len(nodes))
    endpoint["node"], endpoint["sources"] = nodes, counts
    endpoint["first_source"] = np.cumsum(counts) - counts

    source = np.concatenate([_sources(*each) for each in enumerate(patterns)])
    cursors = [_cursors(t, len(p.sources), random) for t, p in zip(traffic, patterns, strict=True)]
    choices = [_choices(pattern) for pattern in patterns]
    classes = np.zeros(len(traffic), TRAFFIC_CLASS)
    classes["packet_flits"] = [each.packet_flits for each in traffic]
    classes["choices"] = [len(each) for each in choices]
    classes["first_choice"] = np.cumsum(classes["choices"]) - classes["choices"]
    classes["weighted"] = [pattern.weights is not None for pattern in patterns]
    classes["deadline_cycles"] = [each.deadline_cycles or NEVER for each in traffic]
    flows = flow_rows(patterns, len(nodes))
    classes["first_flow"], classes["flow_per_node"] = np.cumsum(flows) - flows, flows > 1
    return {
        "endpoint": endpoint,
        "due": np.zeros(len(nodes) + SCAN, np.int64),
        "source": source[order],
        "cursor": np.repeat(np.concatenate(cursors)[order], 2),
        "traffic_class": classes,
        "geometric": np.concatenate([_distributions(each) for each in traffic]),
        "choice": np.concatenate(choices),
        "sources_open": True,
    }


def flow_rows(patterns: Sequence[Pattern], nodes: int) -> Integers:
    """By class, its rows in the flows' statistics: one, or one for each node."""
    return np.array([1 if len(pattern.sources) == 1 else nodes for pattern in patterns])


def _sources(traffic_class: int, pattern: Pattern) -> Array:
    source = np.zeros(len(pattern.sources), SOURCE)
    source["traffic_class"] = traffic_class
    source["destination"] = pattern.destinations if pattern.paired else -1
    return source


def _choices(pattern: Pattern) -> Array:
    if pattern.paired:
        return np.zeros(0, CHOICE)
    choice = np.zeros(len(pattern.destinations), CHOICE)
    choice["node"] = pattern.destinations
    if pattern.weights is not None:
        reached = np.cumsum(pattern.weights)
        choice["threshold"] = reached / reached[-1] * (2**32 - 1)
    return choice


def _cursors(traffic: Traffic, count: int, random: np.random.Generator) -> Array:
    """On/off sources start as they would be found at a random moment."""
    cursor = np.zeros(count, CURSOR)
    cursor["cycle"], cursor["burst_end"] = -1 if traffic.load else NEVER, NEVER
    if bursts := traffic.bursts:
        rest_of_burst = random.geometric(1 / bursts.on_cycles, count)
        cursor["burst_end"] = rest_of_burst * (random.random(count) < bursts.duty) - 1
    return cursor


def _distributions(traffic: Traffic) -> Array:
    chances = {PACKET_GAP: traffic.packet_chance}
    if traffic.bursts:
        chances |= {BURST: 1 / traffic.bursts.on_cycles, SILENCE: 1 / traffic.bursts.off_cycles}
    distributions = np.zeros(3, GEOMETRIC)
    run_lengths = 2.0 ** np.arange(GEOMETRIC["survival"].shape[0])
    for purpose, chance in chances.items():
        if chance < 1:
            survival = np.rint(np.exp(run_lengths * math.log1p(-chance)) * 2**DRAW_BITS)
            distributions[purpose] = np.count_nonzero(survival), survival
    return distributions
