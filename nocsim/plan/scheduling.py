"""Which scheduler rules each port."""

from dataclasses import dataclass

import numpy as np

from nocsim.errors import InputError
from nocsim.plan.ports import FROM_NODE, NOWHERE, PortClass, Ports
from nocsim.scenario import Scenario
from nocsim.scheduling import Pifo
from nocsim.scheduling.approximations import Approximation
from nocsim.scheduling.pifo import Ranked
from nocsim.scheduling.rank import USERS_OWN, Rank, program_of
from nocsim.topology.network import Integers, Network
from nocsim.workload import Flow


@dataclass(frozen=True, eq=False)
class Scheduling:
    schedulers: tuple[Ranked, ...]
    of_kind: Integers
    """By kind of port: an index into `schedulers`, or -1 for round robin."""
    flows: Integers
    """By class: the places for its flows' state at a port."""
    warnings: tuple[str, ...]

    @property
    def ranks(self) -> list[Rank]:
        """One for each policy, which is a tenant of a scheduler."""
        return [branch.rank or "" for each in self.schedulers for branch in each.branches]

    @property
    def users_ranks(self) -> set[Rank]:
        return {rank for rank in self.ranks if program_of(rank) is USERS_OWN}


def plan_scheduling(scenario: Scenario, network: Network, ports: Ports) -> Scheduling:
    by_kind = [_scheduler_at(scenario, port) for port in ports.classes]
    schedulers = tuple(dict.fromkeys(each for each in by_kind if each))
    for scheduler in schedulers:
        _require_traffic_to_fit(scenario, scheduler)
    of_kind = np.array([schedulers.index(each) if each else -1 for each in by_kind], np.int32)

    slots = max((each.flow_slots for each in schedulers if state_words(each)), default=0)
    sources = np.array(
        [1 if isinstance(each, Flow) else network.nodes for each in scenario.traffic]
    )
    warnings = _unused_shapers(scenario, schedulers)
    if 1 < slots < sources.max():
        warnings += (
            f"scheduler.flow_slots = {slots}, so some of a class's {sources.max():,} flows share "
            "their state at a port; raise it, or set it to 1 to schedule by class",
        )
    return Scheduling(schedulers, of_kind, np.minimum(sources, max(slots, 1)), warnings)


def state_words(scheduler: Ranked) -> int:
    return max(program_of(branch.rank or "").words for branch in scheduler.branches)


def _unused_shapers(scenario: Scenario, schedulers: tuple[Ranked, ...]) -> tuple[str, ...]:
    """A weight or a priority that no rank reads is plain to see, but a shaper reads as a limit."""
    shaping = {
        branch.name if isinstance(each, Pifo) and each.tenants else None
        for each in schedulers
        for branch in each.branches
        if branch.rank == "token_bucket"
        or (each.shapes and program_of(branch.rank or "") is USERS_OWN)
    }
    unused = [bool(each.shaper) and not shaping & {each.tenant, None} for each in scenario.traffic]
    if not any(unused):
        return ()
    return (
        f"nothing shapes {scenario.list_classes(unused)}; "
        "a shaper needs a scheduler with rank = 'token_bucket'",
    )


def _scheduler_at(scenario: Scenario, port: PortClass) -> Ranked | None:
    scheduler, place = port.out.scheduler or scenario.scheduler, "routers"
    queued = port.own.settings.queueing == "output"
    if port.role == FROM_NODE:
        place, queued = "sources", False
    if port.role == NOWHERE:
        return None
    if not (isinstance(scheduler, Ranked) and place in scheduler.at):
        return Pifo(rank="fifo") if queued else None
    if isinstance(scheduler, Approximation) and place == "routers" and not queued:
        raise InputError(
            f"scheduler.kind = {scheduler.kind!r} needs a queue of packets; "
            "set router.queueing = 'output', or scheduler.at = ['sources']"
        )
    return scheduler


def _require_traffic_to_fit(scenario: Scenario, scheduler: Ranked) -> None:
    for branch in scheduler.branches:
        needs = program_of(branch.rank or "").needs
        if needs and all(getattr(x, key) is None for x in scenario.traffic for key in needs):
            raise InputError(
                f"scheduler.rank = {branch.rank!r}, but no class of traffic has "
                f"{' or '.join(needs)}; give one"
            )
    names = [tenant.name for tenant in scheduler.tenants] if isinstance(scheduler, Pifo) else []
    for place, traffic in enumerate(scenario.traffic):
        if names and traffic.tenant not in names:
            raise InputError(
                f"traffic[{place}].tenant = {traffic.tenant!r}, but the scheduler's tenants are "
                f"{', '.join(names)}; name one"
            )
