"""The arrays behind pacing, recovery and the count of reordering."""

import math

import numpy as np

from nocsim.base.errors import InputError
from nocsim.config.pacing import CreditGuided, Dcqcn, Grants, Hpcc, Pacing, Stride, Window
from nocsim.config.recovery import GoBackN, Selective
from nocsim.plan import Plan
from nocsim.plan.memory import MOST_PAIRS, flow_rows
from nocsim.plan.transport import PlannedRecovery, lanes
from nocsim.workload import Feedback
from nocsim_kernels.core.clock import CYCLE
from nocsim_kernels.nic.transport.recovery import MOST_DOUBLINGS
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state import transport as layout
from nocsim_kernels.state.fabric import ONE
from nocsim_kernels.state.messages import NONE, Messages
from nocsim_kernels.state.network import NEVER

TIMEOUT_ROUND_TRIPS = 64
FLITS_FOR_A_FLIT_OF_ACK = 128
MARKING_NS = 400_000 / 12.5
"""DCQCN's first threshold, as the time that the marking port takes to send so much."""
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
        self.round_trip_cycles = plan.round_trip_cycles

    def cycles(self, ns: float) -> int:
        return max(round(ns * self._clock_ghz), 1)

    def flits(self, size_bytes: float) -> int:
        return min(round(size_bytes / self._flit_bytes), 2**30)

    def rate(self, gbytes_per_s: float) -> int:
        rate = round(gbytes_per_s / self._flit_bytes / self._clock_ghz * ONE)
        return min(max(rate, 1), int(self.line_rate.max()))


def _class_rules(plan: Plan, units: Units) -> Array:
    traffic, paths = plan.scenario.traffic, plan.scenario.routing.paths
    classes = np.zeros(len(traffic), layout.TRANSPORT_CLASS)
    classes["recovers_from"], classes["round_trip_cycles"] = NEVER, units.round_trip_cycles
    ack_flits = max((x.packet_flits for x in traffic if isinstance(x, Feedback)), default=0)
    for own, each, recovery in zip(classes, traffic, plan.recoveries, strict=True):
        fields = rules(each.pacing, units) if each.pacing else {}
        fields |= _recovery(recovery, units.round_trip_cycles, ack_flits) if recovery else {}
        for key, value in fields.items():
            own[key] = value
    # These two mean nothing unless a message keeps to one path.
    needs_one_path = (classes["scheme"] == layout.HPCC) | (classes["recovery"] == layout.GO_BACK_N)
    classes["hashes_flows"] = paths == "ecmp" if paths else needs_one_path
    return classes


def _recovery(planned: PlannedRecovery, round_trip_cycles: int, ack_flits: int) -> dict[str, int]:
    scheme = planned.scheme
    if not isinstance(scheme, Selective | GoBackN):
        raise InputError(f"recovery.kind = {scheme.kind!r} is not one that the kernels know")
    fields = {
        "recovery": layout.GO_BACK_N,
        "recovers_from": planned.start_cycle,
        "ack_flits": scheme.ack_flits or FLITS_FOR_A_FLIT_OF_ACK * ack_flits,
        "timeout_cycles": scheme.timeout_cycles or TIMEOUT_ROUND_TRIPS * round_trip_cycles,
    }
    if isinstance(scheme, Selective):
        reorder = round_trip_cycles // 4 if scheme.reorder_cycles is None else scheme.reorder_cycles
        fields["recovery"], fields["reorder_cycles"] = layout.SELECTIVE, reorder
        fields["measures_timeout"] = not scheme.timeout_cycles
    return fields


def longest_wait(plan: Plan) -> int:
    """The most cycles for which pacing or recovery may keep a source from its next packet."""
    if not plan.needs_fabric:
        return 0
    classes = _class_rules(plan, Units(plan))
    stride = classes["stride_time"] / CYCLE + classes["most_delay_cycles"]
    slowest = np.where(classes["least_rate"], ONE / np.maximum(classes["least_rate"], 1), stride)
    timeout = int(classes["timeout_cycles"].max()) << MOST_DOUBLINGS
    return math.ceil(float(slowest.max()) * plan.longest_packet) + timeout


def build_transport(plan: Plan, messages: Messages, sources: Array) -> layout.Transport:
    traffic, units, rows = plan.scenario.traffic, Units(plan), np.diff(plan.first_rows)
    classes = _class_rules(plan, units)
    classes["lane"] = lanes(plan)
    classes["has_flows"] = plan.has_flows
    flows = rows * classes["has_flows"]
    classes["first_flow"] = flows.cumsum() - flows - plan.first_rows[:-1]
    flow, packets = np.zeros(flows.sum(), layout.FLOW), 0
    for place in np.flatnonzero(classes["recovery"] == layout.SELECTIVE).tolist():
        counts = -(-messages.message["flits"][plan.rows_of(place)] // traffic[place].packet_flits)
        own = flow[plan.first_rows[place] + classes["first_flow"][place] :][: len(counts)]
        own["first_packet"] = packets + counts.cumsum() - counts
        packets += int(counts.sum())

    pace = np.zeros(len(sources) * bool(classes["stride_time"].any()), layout.PACE)
    if len(pace):
        pace["stride_time"], pace["credits"] = classes["stride_time"][sources["traffic_class"]], ONE
    feedback = [place for place, each in enumerate(traffic) if isinstance(each, Feedback)]
    station = np.zeros(messages.send_queue.shape if feedback else (0, 0), layout.STATION)
    station["due"], station["first"], station["first_incoming"] = NEVER, NONE, NONE
    return layout.Transport(
        latest=_number_flows(plan, classes),
        traffic_class=classes,
        pace=pace,
        flow=flow,
        packet=np.zeros(packets, layout.PACKET),
        receipt=np.zeros(flows.sum(), layout.RECEIPT),
        station=station,
        line_rate=units.line_rate,
        feedback_class=feedback[0] if feedback else NONE,
    )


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
            return {
                "scheme": layout.GRANTS,
                "window_flits": pacing.window_flits or 0,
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
    by_time, first = (
        first is None,
        units.cycles(MARKING_NS) if first is None else units.flits(first),
    )
    return {
        "scheme": layout.DCQCN,
        "mark_from": first,
        "mark_all_from": 4 * first if last is None else units.flits(last),
        "marks_by_time": by_time,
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
        "increase": units.rate(step) if step else 0,
        "increase_share": 0 if step else round(HPCC_INCREASE * ONE),
        "least_rate": units.rate(pacing.least_gbytes_per_s),
        "round_trip_cycles": units.cycles(ns) if ns else units.round_trip_cycles,
    }
