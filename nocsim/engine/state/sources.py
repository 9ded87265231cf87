"""The arrays behind traffic: classes, sources and their random processes."""

from typing import Any, NamedTuple

import numpy as np

from nocsim.plan import Plan
from nocsim.plan.classes import PlannedClass, flow_rows
from nocsim.topology.network import Integers
from nocsim.workload.base import Pattern, RandomTraffic
from nocsim_kernels.core.random import BURST, DRAW_BITS, PACKET_GAP, SILENCE
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.runtime.machine import SCAN
from nocsim_kernels.state.messages import SHARE
from nocsim_kernels.state.network import (
    CHOICE,
    CURSOR,
    ENDPOINT,
    GEOMETRIC,
    NEVER,
    PROCESS,
    SOURCE,
    TRAFFIC_CLASS,
)


class _Part(NamedTuple):
    """The arrays of one class, whose numbers count from its own first process and choice."""

    source: Array
    cursor: Array
    process: Array
    geometric: Array
    choice: Array
    share: Array
    length: Array


def source_state(plan: Plan) -> tuple[dict[str, Any], Array]:
    """The state's fields for sources, and the choices' shares, which are empty for fixed rates."""
    random = plan.random()
    parts = [_part(each, random) for each in plan.classes]
    whole = _Part(*map(np.concatenate, zip(*parts, strict=True)))
    sources, processes, choices, lengths = (
        np.array([len(getattr(part, name)) for part in parts])
        for name in ("source", "process", "choice", "length")
    )
    whole.source["traffic_class"] = np.repeat(np.arange(len(parts)), sources)
    whole.source["process"] += np.repeat(processes.cumsum() - processes, sources)
    whole.process["first_choice"] += np.repeat(choices.cumsum() - choices, processes)
    classes = _classes(plan)
    classes["first_length"], classes["lengths"] = (
        choices.sum() + lengths.cumsum() - lengths,
        lengths,
    )

    endpoint, order = _endpoints(plan)
    source = whole.source[order % len(whole.source)]
    source["port"] = order // len(whole.source)
    due = np.zeros(len(endpoint) + SCAN, np.int64)
    due[np.arange(len(due)) % plan.network.ports_per_node > 0] = NEVER
    state = {
        "endpoint": endpoint,
        "due": due,
        "source": source,
        "cursor": np.repeat(whole.cursor[order % len(whole.source)], 2),
        "traffic_class": classes,
        "process": whole.process,
        "geometric": whole.geometric.ravel(),
        "choice": np.concatenate([whole.choice, whole.length]),
        "sources_open": True,
    }
    return state, whole.share if whole.process["varies"].any() else whole.share[:0].copy()


def _endpoints(plan: Plan) -> tuple[Array, Integers]:
    """The endpoints, and the order of the sources, of which each port of a node has a copy."""
    nodes, ports = plan.ports.nodes, plan.network.ports_per_node
    first_endpoint = np.zeros(plan.network.nodes, np.int32)
    first_endpoint[nodes[::ports]] = np.arange(0, len(nodes), ports)
    owner = np.concatenate([first_endpoint[each.senders] for each in plan.classes])
    owner = (owner + np.arange(ports, dtype=np.int32)[:, None]).ravel()
    endpoint, counts = np.zeros(len(nodes), ENDPOINT), np.bincount(owner, minlength=len(nodes))
    endpoint["node"], endpoint["sources"] = nodes, counts
    endpoint["first_source"] = np.cumsum(counts) - counts
    return endpoint, np.argsort(owner, kind="stable")


def _classes(plan: Plan) -> Array:
    traffic, flows = plan.scenario.traffic, flow_rows(plan.classes, plan.network.nodes)
    classes = np.zeros(len(traffic), TRAFFIC_CLASS)
    classes["packet_flits"] = [max(each.lengths) for each in traffic]
    classes["deadline_cycles"] = [each.deadline_cycles or NEVER for each in traffic]
    classes["first_flow"], classes["flow_per_node"] = np.cumsum(flows) - flows, flows > 1
    return classes


def _part(planned: PlannedClass, random: np.random.Generator) -> _Part:
    traffic, pattern, count = planned.traffic, planned.pattern, len(planned.senders)
    source, cursor, none = np.zeros(count, SOURCE), np.zeros(count, CURSOR), np.zeros(0, CHOICE)
    source["destination"], cursor["cycle"], cursor["burst_end"] = -1, NEVER, NEVER
    if not (isinstance(traffic, RandomTraffic) and count):
        process, geometric = np.zeros(1, PROCESS), np.zeros((1, 3), GEOMETRIC)
        return _Part(source, cursor, process, geometric, none, np.zeros(0, SHARE), none)

    pattern = pattern.sent_by(np.argsort(pattern.sources, kind="stable"))
    if pattern.rates is not None:
        source["process"] = np.arange(count)
        process, choice, rates = _own_processes(pattern, pattern.rates)
    else:
        process, rates = np.zeros(1, PROCESS), np.ones(1)
        choice = none if pattern.paired else _choices(pattern.destinations, pattern.weights)
        process["choices"], process["weighted"] = len(choice), pattern.weights is not None
        source["destination"] = pattern.destinations if pattern.paired else -1
    process["start"], process["stop"] = traffic.start_cycle, traffic.stop_cycle or NEVER
    chances = traffic.chance_at(traffic.load * rates)
    _start(cursor, traffic, chances[source["process"]] > 0, random)
    lengths = traffic.lengths
    return _Part(
        source=source,
        cursor=cursor,
        process=process,
        geometric=_distributions(traffic, chances),
        choice=choice,
        share=np.zeros(len(choice), SHARE) if pattern.shares is None else pattern.shares,
        length=_choices(list(lengths), list(lengths.values())) if len(lengths) > 1 else none,
    )


def _choices(values: Any, weights: Any) -> Array:
    choice = np.zeros(len(values), CHOICE)
    choice["value"] = values
    if weights is not None:
        reached = np.cumsum(weights)
        choice["threshold"] = reached / (reached[-1] or 1) * (2**32 - 1)
    return choice


def _own_processes(pattern: Pattern, rates: Array) -> tuple[Array, Array, Array]:
    """A process for each source of some sorted pairs, their choices, and each one's whole rate."""
    _, firsts, counts = np.unique(pattern.sources, return_index=True, return_counts=True)
    process = np.zeros(len(firsts), PROCESS)
    process["first_choice"], process["choices"], process["weighted"] = firsts, counts, True
    process["varies"] = pattern.shares is not None
    rows = zip(np.split(pattern.destinations, firsts[1:]), np.split(rates, firsts[1:]), strict=True)
    return process, np.concatenate([_choices(*row) for row in rows]), np.add.reduceat(rates, firsts)


def _start(
    cursor: Array, traffic: RandomTraffic, sends: Array, random: np.random.Generator
) -> None:
    """Set the cursors' first cycles. On/off sources start as at a random moment."""
    cursor["cycle"][sends] = traffic.start_cycle - 1
    if bursts := traffic.bursts:
        rest_of_burst = random.geometric(1 / bursts.on_cycles, len(cursor))
        is_on = random.random(len(cursor)) < bursts.duty
        cursor["burst_end"] = traffic.start_cycle + rest_of_burst * is_on - 1


def _distributions(traffic: RandomTraffic, packet_chances: Array) -> Array:
    chances = np.ones((len(packet_chances), 3))
    chances[:, PACKET_GAP] = packet_chances.clip(max=1)
    if traffic.bursts:
        chances[:, BURST] = 1 / traffic.bursts.on_cycles
        chances[:, SILENCE] = 1 / traffic.bursts.off_cycles
    distributions = np.zeros(chances.shape, GEOMETRIC)
    run_lengths = 2.0 ** np.arange(GEOMETRIC["survival"].shape[0])
    with np.errstate(divide="ignore"):
        survival = np.rint(np.exp(run_lengths * np.log1p(-chances)[..., None]) * 2**DRAW_BITS)
    distributions["survival"], distributions["bits"] = survival, np.count_nonzero(survival, axis=2)
    return distributions
