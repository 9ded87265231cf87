"""Shared-buffer switches, pacing, recovery and timed changes: what they need, and what they bar."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from nocsim.base.errors import InputError
from nocsim.config.pacing import CreditGuided, Hpcc
from nocsim.config.scheduling import RoundRobin
from nocsim.plan.ports import FROM_NODE, TO_NODE
from nocsim.workload import Feedback, Host, Workload
from nocsim_kernels.state.congestion import MOST_STAMPS
from nocsim_kernels.state.routing import TREE, UP_DOWN, UP_DOWN_TREE

if TYPE_CHECKING:
    from nocsim.plan.plan import Plan

SWITCHES = "router.queueing = 'shared'"
Refusals = Iterator[str]


def require_fabric_to_fit(plan: Plan) -> None:
    for check in (_links, _switches, _pacing, _losses, _changes):
        for refusal in check(plan):
            raise InputError(refusal)


def _links(plan: Plan) -> Refusals:
    for port in plan.ports.wired:
        if (port.out.pfc or port.back.pfc) and port.own.settings.queueing != "shared":
            yield f"a link's pfc needs {SWITCHES} at both its ends; set that, or remove pfc"
        if (
            port.is_switch
            and port.own.settings.pool_flits
            and not any(x.out.pfc for x in plan.ports.wired)
        ):
            yield "router.pool_flits is for links with pfc; under credits, raise buffer_flits"
        if port.turned().is_switch and not port.out.pfc and port.own_depth < plan.longest_packet:
            yield (
                f"{SWITCHES} takes whole packets, but some buffers hold {port.own_depth} flits; "
                f"it needs buffer_flits = {plan.longest_packet}"
            )


def _switches(plan: Plan) -> Refusals:
    scenario, routes = plan.scenario, plan.routes
    switches = [port for port in plan.ports.wired if port.is_switch]
    if scenario.routing.paths == "adaptive":
        if not switches:
            yield f"routing.paths = 'adaptive' goes by the queues of {SWITCHES}; set that too"
        if routes.relation not in (TREE, UP_DOWN, UP_DOWN_TREE) or routes.second_leg:
            yield "routing.paths = 'adaptive' needs a choice of ways; use routing.kind = 'up_down'"
    if switches and (routes.adaptation or routes.second_look):
        yield (
            f"routing.kind = {scenario.routing.kind!r} adapts by credits, which {SWITCHES} does "
            "not; use 'up_down' with routing.paths = 'adaptive'"
        )
    for port in switches:
        scheduler = port.out.scheduler or scenario.scheduler
        for clash, what in (
            (
                not isinstance(scheduler, RoundRobin) and "routers" in getattr(scheduler, "at", ()),
                "a scheduler at its outputs",
            ),
            (port.own.period != 1, "dies on slower clocks"),
            (plan.has_multicast, "multicast"),
            (scenario.telemetry.stalls, "telemetry.stalls"),
        ):
            if clash:
                yield f"{SWITCHES} cannot be combined with {what}; remove one"


def _pacing(plan: Plan) -> Refusals:
    traffic = plan.scenario.traffic
    if sum(isinstance(each, Feedback) for each in traffic) > 1:
        yield "traffic has two classes of feedback; keep one"
    entries = [port for port in plan.ports.wired if port.role in (TO_NODE, FROM_NODE)]
    for place, each in enumerate(traffic):
        placed, pacing = plan.classes[place].placed, each.pacing
        if plan.has_flows[place] and placed and placed.graph.copy.any():
            yield (
                f"traffic[{place}] has multicasts, which get no feedback; remove its pacing or "
                "recovery, and any changes, loss_rate or short headroom that can lose packets"
            )
        if not pacing:
            continue
        named = f"traffic[{place}].pacing.kind = {pacing.kind!r}"
        if pacing.needs_feedback and not isinstance(each, Workload):
            yield f"{named} paces messages; use a workload, such as 'incast' or 'poisson_flows'"
        if pacing.needs_switches and not plan.has_switches:
            yield f"{named} goes by the queues of {SWITCHES}; set that too"
        if isinstance(pacing, Hpcc) and plan.most_hops >= MOST_STAMPS:
            yield (
                f"{named} has room for the stamps of {MOST_STAMPS} switches, "
                f"but a route crosses up to {plan.most_hops + 1}"
            )
        if isinstance(pacing, CreditGuided):
            if any(port.own.settings.queueing != "input" for port in entries):
                yield f"{named} reads the credits of router.queueing = 'input'; set that"
            if plan.has_multicast or plan.network.ports_per_node > 1:
                yield f"{named} needs nodes of one port, and no multicast"
            if any("sources" in scheduler.at for scheduler in plan.scheduling.schedulers):
                yield f"{named} cannot pace a scheduler's queue; set scheduler.at = ['routers']"


def _losses(plan: Plan) -> Refusals:
    hosted = any(isinstance(each, Host) for each in plan.scenario.traffic)
    splits = any(each.is_split for each in plan.layouts)
    if (hosted or plan.scenario.requests_of) and (splits or plan.first_loss_cycle is not None):
        yield (
            f"packets can be lost here, and {'a host' if hosted else 'a reply'} would wait for "
            "them for ever; remove any change that kills or splits something, and leave "
            "loss_rate and pfc.headroom_flits at their defaults"
        )
    if any(port.out.loss_rate for port in plan.ports.wired) and plan.has_speedup:
        yield "a link's loss_rate cannot be combined with speed-up; remove one"


def _changes(plan: Plan) -> Refusals:
    if not plan.scenario.changes:
        return
    for clash, what in (
        (plan.plane, "planes"),
        (plan.has_multicast, "multicast"),
        (plan.vc_groups.reserved, f"a class's {plan.vc_groups.cause}"),
        (plan.has_speedup, "speed-up"),
        (any(isinstance(each, Host) for each in plan.scenario.traffic), "a Simulation"),
    ):
        if clash:
            yield f"changes cannot be combined with {what}; remove one"
    for layout in plan.layouts:
        if layout.routes.second_leg and layout.part.max() > layout.part[layout.part >= 0].min():
            yield "changes cut packets off from their waypoints; use routing.kind = 'auto'"
