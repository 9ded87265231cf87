"""Which compiled variant of the kernels a run takes."""

from typing import NamedTuple

from nocsim.engine.links import Links
from nocsim.plan import Plan
from nocsim.plan.routing import needs_full_variant


class Variant(NamedTuple):
    """The optional fields of the state that it has."""

    full: bool = False
    schedule: bool = False
    post: bool = False
    options: bool = False
    fabric: bool = False
    watch: bool = False


VARIANTS = {
    "plain": Variant(),
    "scheduled": Variant(schedule=True),
    "full": Variant(full=True),
    "messages": Variant(full=True, post=True),
    "watched": Variant(full=True, watch=True),
    "options": Variant(full=True, post=True, options=True),
    "fabric": Variant(full=True, post=True, fabric=True),
    "scheduled messages": Variant(full=True, schedule=True, post=True),
    "all": Variant(*[True] * len(Variant._fields)),
}
"""Each takes long to compile, so there are few, and a run takes the first that has all it needs."""


def choose_variant(plan: Plan, links: Links) -> Variant:
    needs = Variant(
        full=links.gated or needs_full_variant(plan.routes),
        schedule=bool(plan.scheduling.schedulers) or plan.vc_groups.reserved,
        post=plan.needs_messages,
        options=plan.options is not None,
        fabric=plan.needs_fabric,
        watch=plan.scenario.telemetry.on,
    )
    return next(each for each in VARIANTS.values() if all(map(bool.__ge__, each, needs)))
