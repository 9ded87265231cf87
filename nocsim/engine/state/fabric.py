"""The arrays behind shared-buffer switches, losses and timed changes."""

from typing import Any

import numpy as np

from nocsim.plan import Plan
from nocsim.plan.memory import switch_slots, vc_bits
from nocsim.plan.pauses import thresholds
from nocsim.plan.ports import NOWHERE, TO_NODE, TO_ROUTER
from nocsim_kernels.runtime.arrays import Array
from nocsim_kernels.state import fabric as layout
from nocsim_kernels.state.messages import NONE
from nocsim_kernels.state.transport import FABRIC_HEADER


def build_fabric(plan: Plan, entries: int) -> layout.Fabric:
    """`entries` is the length of a work list."""
    changes, paths = bool(plan.scenario.changes), plan.scenario.routing.paths
    return layout.Fabric(
        adapts=paths == "adaptive",
        kind=_kinds(plan),
        part=plan.timeline.layouts[0].part if changes else np.zeros(0, np.int32),
        discarding=np.zeros(entries * plan.discards, np.int32),
        control=np.zeros(1, layout.CONTROL),
        **_switches(plan),
    )


def queues_credits(plan: Plan) -> list[bool]:
    """By kind of port: whether its input may free more flits in a cycle than it takes."""
    discards = plan.discards
    return [
        x.is_switch or (discards and x.role in (TO_ROUTER, TO_NODE)) for x in plan.ports.classes
    ]


def _kinds(plan: Plan) -> Array:
    kinds = np.zeros(len(plan.ports.classes), layout.FABRIC_KIND)
    for kind, port, queues in zip(kinds, plan.ports.classes, queues_credits(plan), strict=True):
        if port.role == NOWHERE:
            continue
        kind["queues_credits"] = queues and not port.back.pfc  # a pause must not wait
        router = port.own.settings
        if own := thresholds(port, plan.longest_packet):
            kind["pause_flits"], kind["resume_flits"], kind["headroom_flits"] = own
        kind["pool_flits"], kind["pool_share"] = (
            router.pool_flits,
            round(router.pool_share * layout.ONE),
        )
        kind["loss_chance"] = round(port.back.loss_rate * 2**63)
        kind["heeds_pauses"] = port.out.pfc is not None
        kind["stores"] = router.switching == "store_and_forward"
        kind["one_lane"] = port.is_switch or port.turned().is_switch
    return kinds


def _switches(plan: Plan) -> dict[str, Any]:
    network, ports = plan.network, plan.ports
    port = np.zeros(len(ports.peer) * (plan.has_switches or plan.discards), layout.FABRIC_PORT)
    port["switch"] = NONE
    slots = switch_slots(plan) if plan.has_switches else np.zeros(0, np.int64)
    switch = np.zeros(len(slots), layout.SWITCH)
    switch["fresh"], switch["spare"] = slots.cumsum() - slots, NONE
    own = np.flatnonzero(np.array([kind.is_switch for kind in ports.classes])[ports.kind])
    port["switch"][own] = network.router_of[own]
    vcs = len(port) << vc_bits(network.most_vcs)
    queue = np.zeros(vcs * plan.has_switches, layout.QUEUE)
    queue["first"] = NONE
    return {
        "port": port,
        "inlet": np.zeros(vcs, layout.INLET),
        "queue": queue,
        "switch": switch,
        "slot": np.zeros(slots.sum(), layout.SLOT),
        "header": np.zeros(slots.sum(), FABRIC_HEADER),
    }
