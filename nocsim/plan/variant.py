"""Which compiled variant of the kernels a run takes: by default, one with just its features."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.model import suggestion
from nocsim.plan.routing import needs_full_variant
from nocsim_kernels.state.messages import LONG_HEADER
from nocsim_kernels.state.network import HEADER
from nocsim_kernels.state.transport import FABRIC_HEADER

if TYPE_CHECKING:
    from nocsim.plan.plan import Plan


class Variant(NamedTuple):
    """The features that are compiled in. Most are optional fields of the kernels' state."""

    every_routing: bool = False
    """Or else only the scenario's own."""
    gated: bool = False
    retries: bool = False
    schedule: bool = False
    source_queues: bool = False
    output_queues: bool = False
    switches: bool = False
    messages: bool = False
    multicasts: bool = False
    options: bool = False
    fabric: bool = False
    monitor: bool = False

    @property
    def egress_queued(self) -> bool:
        return self.output_queues or self.switches

    @property
    def egress(self) -> bool:
        return self.egress_queued or self.source_queues

    @property
    def header(self) -> np.dtype[np.void]:
        return FABRIC_HEADER if self.fabric else LONG_HEADER if self.messages else HEADER


_LINKS = Variant(every_routing=True, gated=True, retries=True)
_MESSAGES = _LINKS._replace(messages=True, multicasts=True)
GENERAL = {
    "plain": Variant(),
    "links": _LINKS,
    "messages": _MESSAGES,
    "scheduled": _MESSAGES._replace(schedule=True, source_queues=True, output_queues=True),
    "options": _MESSAGES._replace(options=True),
    "fabric": _MESSAGES._replace(fabric=True, switches=True),
    "all": Variant(*[True] * len(Variant._fields)),
}
"""For many short runs of unlike scenarios, which would otherwise spend their time compiling."""
CHOICES = {"exact": (), "few": tuple(GENERAL.values()), "all": (GENERAL["all"],)}
"""By the value of NOCSIM_KERNELS: a run takes the first of these that has all that it needs."""


def is_gated(plan: Plan) -> bool:
    """Whether ports need gates to hold them to their bandwidth."""
    return plan.has_multicast or any(
        port.out.flits_per_cycle != 1 or port.own.period != 1 or port.out.retries
        for port in plan.ports.wired
    )


def choose_variant(plan: Plan) -> Variant:
    choice, routes = os.environ.get("NOCSIM_KERNELS") or "exact", plan.routes
    if choice not in CHOICES:
        raise InputError(f"NOCSIM_KERNELS = {choice!r} is not known; {suggestion(choice, CHOICES)}")
    needs = Variant(
        every_routing=bool(plan.scenario.changes),
        gated=is_gated(plan),
        retries=any(port.out.retries for port in plan.ports.wired),
        schedule=bool(plan.scheduling.schedulers) or plan.vc_groups.reserved,
        source_queues=plan.scheduling.at_sources,
        output_queues=plan.has_output_queues,
        switches=plan.has_switches,
        messages=plan.needs_messages or plan.needs_fabric,
        multicasts=plan.has_multicast,
        options=plan.options is not None,
        fabric=plan.needs_fabric,
        monitor=plan.scenario.telemetry.on,
    )
    is_plain = not (
        needs_full_variant(routes) or routes.adaptation or routes.second_leg or routes.second_look
    )
    least = needs._replace(every_routing=needs.every_routing or not is_plain)
    return next((each for each in CHOICES[choice] if all(map(bool.__ge__, each, least))), needs)
