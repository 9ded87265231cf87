"""Which classes get feedback from their destinations, and how each recovers from losses."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nocsim.config.changes import Failure
from nocsim.config.recovery import Recovery, Selective
from nocsim.plan.pauses import lacks_headroom
from nocsim.scenario import Run, Scenario
from nocsim.workload import Feedback, Traffic, Workload

if TYPE_CHECKING:
    from nocsim.plan.plan import Plan


class PlannedRecovery(NamedTuple):
    scheme: Recovery
    start_cycle: int
    """Nothing is acknowledged for its sake before then."""


def first_loss_cycle(plan: Plan) -> int | None:
    """From which a packet can be lost by mishap. Circuits that split a network are planned."""
    if any(x.out.loss_rate or lacks_headroom(x, plan.longest_packet) for x in plan.ports.wired):
        return 0
    failures = (x.start_cycle for x in plan.scenario.changes if isinstance(x, Failure))
    return min(failures, default=None)


def plan_recoveries(plan: Plan) -> tuple[PlannedRecovery | None, ...]:
    """By class. One that the user did not ask for starts only when it may be needed."""
    start = first_loss_cycle(plan)

    def of(traffic: Traffic) -> PlannedRecovery | None:
        if not isinstance(traffic, Workload):
            return None
        if traffic.recovery:
            return PlannedRecovery(traffic.recovery, 0)
        return None if start is None else PlannedRecovery(Selective(), start)

    return tuple(map(of, plan.scenario.traffic))


def asks_for_feedback(traffic: Traffic) -> bool:
    """By its own settings."""
    paced = traffic.pacing is not None and traffic.pacing.needs_feedback
    return paced or (isinstance(traffic, Workload) and traffic.recovery is not None)


def lanes(plan: Plan) -> list[int]:
    """By class, the place of its priority, which is the VC that it takes where it keeps to one.

    Feedback that only losses call for never takes a VC from the other classes.
    """
    traffic, routes = plan.scenario.traffic, plan.routes
    priorities = np.unique([each.priority for each in plan.busy_traffic])
    vcs = min(each.bit_count() for each in (routes.lower_vcs, routes.upper_vcs) if each)
    if len(priorities) > vcs and not any(map(asks_for_feedback, traffic)):
        priorities = np.unique(
            [x.priority for x in plan.busy_traffic if not isinstance(x, Feedback)]
        )
    return [int(np.searchsorted(priorities, each.priority)) for each in traffic]


def has_feedback(scenario: Scenario) -> bool:
    return any(isinstance(each, Feedback) for each in scenario.traffic)


def with_feedback(scenario: Scenario) -> Scenario:
    if has_feedback(scenario):
        return scenario
    return scenario.replace(traffic=[*scenario.traffic, Feedback()])


def as_run(asked: Scenario, lengths: Run, feedback: bool) -> Scenario:
    """What a run made of it, for a result that comes back without the user's own objects."""
    return (with_feedback(asked) if feedback else asked).replace(run=lengths)
