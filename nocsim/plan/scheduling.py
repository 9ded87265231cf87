"""Which scheduler rules each port."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError
from nocsim.config.scheduling import Pifo
from nocsim.config.scheduling.approximations import Approximation
from nocsim.config.scheduling.pifo import Ranked
from nocsim.config.scheduling.rank import USERS_OWN, Rank, program_of
from nocsim.plan.ports import FROM_NODE, NOWHERE, PortClass, Ports
from nocsim.scenario import Scenario
from nocsim.topology.network import Integers, Network
from nocsim.workload import Flow, Traffic

MOST_FLOW_WORDS = 32_000_000
"""Of 8 bytes, in all ports together, unless `flow_slots` asks for more."""
FEWEST_FLOW_SLOTS = 64


@dataclass(frozen=True, eq=False)
class Scheduling:
    schedulers: tuple[Ranked, ...]
    of_kind: Integers
    """By kind of port: an index into `schedulers`, or -1 for round robin."""
    flows: Integers
    """By class: the places for its flows' state at a port."""
    at_sources: bool
    """Whether some node has a scheduler."""
    warnings: tuple[str, ...]

    @property
    def ranks(self) -> list[Rank]:
        """One for each policy, which is a tenant of a scheduler."""
        return [branch.rank or "" for each in self.schedulers for branch in each.branches]

    @property
    def users_ranks(self) -> set[Rank]:
        return {rank for rank in self.ranks if program_of(rank) is USERS_OWN}

    def readers(self, key: str, traffic: Traffic) -> list[Ranked]:
        """The schedulers that go by this key of the class."""
        return [each for each in self.schedulers if each.reads(key, traffic.tenant)]


def plan_scheduling(scenario: Scenario, network: Network, ports: Ports) -> Scheduling:
    by_kind = [_scheduler_at(scenario, port) for port in ports.classes]
    schedulers = tuple(dict.fromkeys(each for each in by_kind if each))
    for scheduler in schedulers:
        _require_traffic_to_fit(scenario, scheduler)
    of_kind = np.array([schedulers.index(each) if each else -1 for each in by_kind], np.int32)

    sources = np.array(
        [1 if isinstance(each, Flow) else network.nodes for each in scenario.traffic]
    )
    words = max(map(state_words, schedulers), default=0) * len(ports.peer) * (sources > 1).sum()
    usual = max(MOST_FLOW_WORDS // max(int(words), 1), FEWEST_FLOW_SLOTS)
    slots = max((each.flow_slots or usual for each in schedulers if state_words(each)), default=0)
    warnings: tuple[str, ...] = ()
    if 1 < slots < sources.max():
        warnings += (
            f"scheduler.flow_slots = {slots}, so some of a class's {sources.max():,} flows share "
            "their state at a port; raise it, or set it to 1 to schedule by class",
        )
    at_sources = any(
        x and port.role == FROM_NODE for x, port in zip(by_kind, ports.classes, strict=True)
    )
    return Scheduling(schedulers, of_kind, np.minimum(sources, max(slots, 1)), at_sources, warnings)


def state_words(scheduler: Ranked) -> int:
    return max(program_of(branch.rank or "").words for branch in scheduler.branches)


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
        needs = program_of(branch.rank or "").reads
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
