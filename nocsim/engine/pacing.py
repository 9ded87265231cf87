"""The arrays behind pacing, recovery and the count of reordering."""

import math
from typing import Any

import numpy as np

from nocsim.engine.sources import flow_rows
from nocsim.errors import InputError
from nocsim.limits import require_memory
from nocsim.pacing import CreditGuided, Dcqcn, Grants, Hpcc, Pacing, Stride, Window
from nocsim.plan import Plan
from nocsim.plan.fabric import has_flows
from nocsim.workload import Feedback, Workload
from nocsim_kernels.clock import CYCLE
from nocsim_kernels.fabric import layout
from nocsim_kernels.fabric.layout import ONE
from nocsim_kernels.fabric.sender import MOST_DOUBLINGS
from nocsim_kernels.layout import NEVER, Array
from nocsim_kernels.messages.layout import NONE, Post

MOST_PAIRS = 2**24
"""Of nodes, in all classes of random traffic, for which reordering is counted."""
TIMEOUT_ROUND_TRIPS = 64
MARKING_NS = 400_000 / 12.5
"""DCQCN's first threshold, as the time that a node takes to send so much."""
HPCC_INCREASE = 40 / 100_000
"""Of a node's rate."""


class Units:
    """From the units of published parameters to the kernels'."""

    def __init__(self, plan: Plan) -> None:
        self._clock_ghz, self._flit_bytes = plan.scenario.clock_ghz, plan.scenario.flit_bytes
        network = plan.network
        capacity = np.array([wire.flits_per_cycle for wire in network.links])
        by_port = capacity[network.link[network.terminals]].reshape(-1, network.nodes)
        self.line_rate = np.ceil(by_port.sum(axis=0).round(9) * ONE).astype(np.int64)
        self.fastest = int(self.line_rate.max()) / ONE
        self.round_trip_cycles = plan.round_trip_cycles

    def cycles(self, ns: float) -> int:
        return max(round(ns * self._clock_ghz), 1)

    def flits(self, size_bytes: float) -> int:
        return min(round(size_bytes / self._flit_bytes), 2**30)

    def rate(self, gbytes_per_s: float) -> int:
        rate = round(gbytes_per_s / self._flit_bytes / self._clock_ghz * ONE)
        return min(max(rate, 1), int(self.line_rate.min()))


def _class_rules(plan: Plan, units: Units) -> Array:
    traffic = plan.scenario.traffic
    classes = np.zeros(len(traffic), layout.FABRIC_CLASS)
    for own, each in zip(classes, traffic, strict=True):
        for key, value in (rules(each.pacing, units) if each.pacing else {}).items():
            own[key] = value
        if isinstance(each, Workload) and each.recovery:
            usual = TIMEOUT_ROUND_TRIPS * units.round_trip_cycles
            own["timeout_cycles"], own["acknowledges"] = each.recovery.timeout_cycles or usual, True
    return classes


def longest_wait(plan: Plan) -> int:
    """The most cycles for which pacing or recovery may keep a source from its next packet."""
    if not plan.needs_fabric:
        return 0
    classes = _class_rules(plan, Units(plan))
    stride = classes["stride_time"] / CYCLE + classes["most_delay_cycles"]
    slowest = np.where(classes["least_rate"], ONE / np.maximum(classes["least_rate"], 1), stride)
    timeout = int(classes["timeout_cycles"].max()) << MOST_DOUBLINGS
    return math.ceil(float(slowest.max()) * plan.longest_packet) + timeout


def pacing_state(plan: Plan, post: Post, sources: Array) -> dict[str, Any]:
    traffic, units, rows = plan.scenario.traffic, Units(plan), np.diff(plan.first_rows)
    classes = _class_rules(plan, units)
    classes["lane"] = np.unique([each.priority for each in traffic], return_inverse=True)[1]
    classes["has_flows"] = list(map(has_flows, traffic))
    flows = rows * classes["has_flows"]
    classes["first_flow"] = flows.cumsum() - flows - plan.first_rows[:-1]
    flow_bytes = int(flows.sum()) * (layout.FLOW.itemsize + layout.RECEIPT.itemsize)
    require_memory(plan.memory_bytes + flow_bytes, "this scenario, with its paced messages,")

    pace = np.zeros(len(sources) * bool(classes["stride_time"].any()), layout.PACE)
    if len(pace):
        pace["stride_time"], pace["credits"] = classes["stride_time"][sources["traffic_class"]], ONE
    feedback = [place for place, each in enumerate(traffic) if isinstance(each, Feedback)]
    station = np.zeros(post.outlet.shape if feedback else (0, 0), layout.STATION)
    station["due"], station["first"], station["first_incoming"] = NEVER, NONE, NONE
    return {
        "latest": _number_flows(plan, classes),
        "traffic_class": classes,
        "pace": pace,
        "flow": np.zeros(flows.sum(), layout.FLOW),
        "receipt": np.zeros(flows.sum(), layout.RECEIPT),
        "station": station,
        "line_rate": units.line_rate,
        "feedback_class": feedback[0] if feedback else NONE,
    }


def _number_flows(plan: Plan, classes: Array) -> Array:
    """Give each class whose reordering is counted its part of the array that this returns."""
    nodes, traffic = plan.network.nodes, plan.scenario.traffic
    is_graph = np.array([each.placed is not None for each in plan.classes])
    pairs = flow_rows(plan.classes, nodes).astype(np.int64) * nodes * ~is_graph
    counts = (
        np.where(is_graph, not plan.has_multicast, pairs.sum() <= MOST_PAIRS) & plan.needs_fabric
    )
    classes["counts_order"] = counts & [not isinstance(each, Feedback) for each in traffic]
    places = (pairs + np.diff(plan.first_rows)) * classes["counts_order"]
    classes["first_order"] = places.cumsum() - places - is_graph * plan.first_rows[:-1]
    return np.zeros(places.sum(), np.int64)


def rules(pacing: Pacing, units: Units) -> dict[str, int]:
    """The fields of a class's record that its scheme reads."""
    match pacing:
        case Stride():
            return {"scheme": layout.STRIDE, "stride_time": round(pacing.cycles * CYCLE)}
        case CreditGuided():
            return _credit_guided(pacing)
        case Window():
            return {"scheme": layout.WINDOW, "acknowledges": True, "window_flits": pacing.flits}
        case Grants():
            window = pacing.window_flits or math.ceil(units.round_trip_cycles * units.fastest)
            return {
                "scheme": layout.GRANTS,
                "window_flits": window,
                "overcommit": pacing.overcommit,
            }
        case Dcqcn():
            return _dcqcn(pacing, units)
        case Hpcc():
            return _hpcc(pacing, units)
    raise InputError(f"pacing.kind = {pacing.kind!r} is not one that the kernels know")


def _credit_guided(pacing: CreditGuided) -> dict[str, int]:
    shares = ("few_credits", "many_credits", "steep_fall", "starved_often", "starved_seldom")
    times = ("sample_cycles", "phase_gap_cycles", "most_delay_cycles")
    return {
        "scheme": layout.CREDIT_GUIDED,
        "stride_time": CYCLE,
        **{key: round(getattr(pacing, key) * ONE) for key in shares},
        **{key: getattr(pacing, key) for key in times},
    }


def _dcqcn(pacing: Dcqcn, units: Units) -> dict[str, int]:
    first, last = pacing.mark_from_bytes, pacing.mark_all_from_bytes
    first = round(units.cycles(MARKING_NS) * units.fastest) if first is None else units.flits(first)
    return {
        "scheme": layout.DCQCN,
        "mark_from": first,
        "mark_all_from": 4 * first if last is None else units.flits(last),
        "mark_chance": round(pacing.mark_chance * ONE),
        "notify_cycles": units.cycles(pacing.notify_ns),
        "gain": round(pacing.gain * ONE),
        "alpha_cycles": units.cycles(pacing.decay_ns),
        "increase_cycles": units.cycles(pacing.increase_ns),
        "increase_flits": max(units.flits(pacing.increase_bytes), 1),
        "stages": pacing.recovery_stages,
        "increase": units.rate(pacing.increase_gbytes_per_s),
        "hyper_increase": units.rate(pacing.hyper_increase_gbytes_per_s),
        "least_rate": units.rate(pacing.least_gbytes_per_s),
    }


def _hpcc(pacing: Hpcc, units: Units) -> dict[str, int]:
    step, ns = pacing.increase_gbytes_per_s, pacing.round_trip_ns
    return {
        "scheme": layout.HPCC,
        "acknowledges": True,
        "target_utilization": round(pacing.target_utilization * ONE),
        "stages": pacing.additive_stages,
        "increase": units.rate(step) if step else math.ceil(HPCC_INCREASE * units.fastest * ONE),
        "least_rate": units.rate(pacing.least_gbytes_per_s),
        "round_trip_cycles": units.cycles(ns) if ns else units.round_trip_cycles,
    }
