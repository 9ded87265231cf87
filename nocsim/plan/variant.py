"""Which compiled variant of the kernels a run takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nocsim.plan.routing import needs_full_variant
from nocsim_kernels.state.messages import LONG_HEADER
from nocsim_kernels.state.network import HEADER
from nocsim_kernels.state.transport import FABRIC_HEADER

if TYPE_CHECKING:
    from nocsim.plan.plan import Plan


class Variant(NamedTuple):
    """The optional fields of the state that it has."""

    full: bool = False
    schedule: bool = False
    messages: bool = False
    options: bool = False
    fabric: bool = False
    monitor: bool = False

    @property
    def header(self) -> np.dtype[np.void]:
        return FABRIC_HEADER if self.fabric else LONG_HEADER if self.messages else HEADER


VARIANTS = {
    "plain": Variant(),
    "scheduled": Variant(schedule=True),
    "full": Variant(full=True),
    "messages": Variant(full=True, messages=True),
    "monitored": Variant(full=True, monitor=True),
    "options": Variant(full=True, messages=True, options=True),
    "fabric": Variant(full=True, messages=True, fabric=True),
    "scheduled messages": Variant(full=True, schedule=True, messages=True),
    "all": Variant(*[True] * len(Variant._fields)),
}
"""Each takes long to compile, so there are few, and a run takes the first that has all it needs."""


def is_gated(plan: Plan) -> bool:
    """Whether ports need gates to hold them to their bandwidth."""
    return plan.has_multicast or any(
        port.out.flits_per_cycle != 1 or port.own.period != 1 or port.out.retries
        for port in plan.ports.wired
    )


def choose_variant(plan: Plan) -> Variant:
    needs = Variant(
        full=is_gated(plan) or needs_full_variant(plan.routes),
        schedule=bool(plan.scheduling.schedulers) or plan.vc_groups.reserved,
        messages=plan.needs_messages,
        options=plan.options is not None,
        fabric=plan.needs_fabric,
        monitor=plan.scenario.telemetry.on,
    )
    return next(each for each in VARIANTS.values() if all(map(bool.__ge__, each, needs)))
