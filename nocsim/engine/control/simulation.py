"""Co-simulation: a host model drives the network."""

import time
from heapq import heappop, heappush
from operator import index
from typing import Any, NamedTuple, Self

import numba
import numpy as np

from nocsim.analysis.advice import cheap_warnings
from nocsim.base.errors import InputError, warn
from nocsim.base.limits import MAX_CYCLES
from nocsim.base.model import suggestion
from nocsim.engine.backends.cpu import Simulator
from nocsim.engine.control.dispatch import require_backend
from nocsim.engine.control.hosted import Hosted
from nocsim.engine.measure.deadlock import find_deadlock
from nocsim.engine.state.tiles import useful_threads
from nocsim.plan import plan
from nocsim.plan.workloads import MOST_MESSAGE_FLITS
from nocsim.results import Result
from nocsim.scenario import Scenario, require_scenario
from nocsim.workload import Host
from nocsim_kernels.nic.messages.entry import submit
from nocsim_kernels.state.messages import ARRIVALS

FIRST_MESSAGES = 256
PORT_CYCLES_AT_ONCE = 2**22
"""The size of the pieces of a long step, between which Ctrl-C is seen."""


class Arrival(NamedTuple):
    """A message that has reached its destination."""

    cycle: int
    """The cycle in which it was complete, after any time that its destination spent on it."""
    source: int
    """The node that sent it."""
    destination: int
    """The node that received it."""
    flits: int
    """Its length, without headers."""
    created: int
    """The cycle in which it was injected."""
    traffic_class: str
    """The name of its `Host` class."""
    tag: Any
    """The `tag` that was given to `inject`."""

    @property
    def latency(self) -> int:
        """The cycles from `created` to `cycle`."""
        return self.cycle - self.created


class Simulation:
    """A network that your program feeds with `inject`, and moves on with `step`.

    Its messages are of the scenario's `Host` classes; a scenario without one is given one. Any
    other traffic runs beside them. Stepping in small or in large steps gives the same result.
    """

    scenario: Scenario

    def __init__(self, scenario: Scenario, *, threads: int | None = None) -> None:
        require_backend("cpu", threads)
        if not any(isinstance(each, Host) for each in require_scenario(scenario).traffic):
            scenario = scenario.replace(traffic=[*scenario.traffic, Host()])
        self.scenario, planned = scenario, plan(scenario)
        self._warnings = cheap_warnings(planned)
        for warning in self._warnings:
            warn(warning)
        self._simulator = Simulator(planned, threads or useful_threads(planned.network))
        self._phases = Hosted(self._simulator)
        classes = enumerate(zip(scenario.class_names, scenario.traffic, strict=True))
        self._hosts = {
            name: (i, x.queue_messages) for i, (name, x) in classes if isinstance(x, Host)
        }
        self._names, self._first_host = scenario.class_names, next(iter(self._hosts))
        self._live = frozenset(planned.network.live_nodes.tolist())
        self._most_steps = max(PORT_CYCLES_AT_ONCE // planned.network.ports, 1)
        self._free: list[int] = []
        """The free message numbers: a heap, so that threads' order of arrivals decides nothing."""
        self._on_the_way: dict[int, tuple[int, Any]] = {}
        self._arrived: list[tuple[int, int, Arrival]] = []
        self._injected = self._collected = 0
        self._seconds = 0.0
        self._result: Result | None = None
        self._add_messages(FIRST_MESSAGES)
        self._counter = memoryview(self._simulator.state.messages.counter)
        self._simulator.compile()
        self._submit = submit.compile(tuple(map(numba.typeof, (self._view, 0, (0,) * 4, 0, 0))))

    @property
    def now(self) -> int:
        """The cycle that the next step begins with, and that new messages are created in."""
        return self._simulator.now

    @property
    def pending(self) -> int:
        """Messages that were injected, and that no step has returned yet."""
        return len(self._on_the_way) + len(self._arrived)

    def is_full(self, source: int, traffic_class: str | None = None) -> bool:
        """Whether `inject` would refuse a message from this node now."""
        messages, (number, room) = self._simulator.state.messages, self._host(traffic_class)
        place = messages.traffic_class["place"][number]
        return bool(messages.send_queue["held"][self._node("source", source), place] >= room)

    def inject(
        self,
        source: int,
        destination: int,
        flits: int = 1,
        *,
        tag: Any = None,
        traffic_class: str | None = None,
    ) -> bool:
        """Create a message, or return False if its source is full. `tag` comes back on arrival."""
        self._require_running()
        number, room = self._host(traffic_class)
        ends = self._node("source", source), self._node("destination", destination)
        message = (number, *ends, _whole("flits", flits, 1, MOST_MESSAGE_FLITS))
        if not self._free:
            self._add_messages(len(self._on_the_way))
        if not self._submit(self._view, self._free[0], message, room, self._simulator.now):
            return False
        self._on_the_way[heappop(self._free)] = self._injected, tag
        self._injected += 1
        return True

    def step(self, cycles: int = 1) -> list[Arrival]:
        """Simulate so many cycles. Return what arrived in them, in order."""
        simulator = self._simulator
        if type(cycles) is not int or not 0 <= cycles <= MAX_CYCLES - simulator.now or self._result:
            self._require_running()
            cycles = _whole("cycles", cycles, 0, MAX_CYCLES - simulator.now)
        stop, began = simulator.now + cycles, time.perf_counter()
        while simulator.now < stop:
            simulator.step_to(min(stop, self._phases.next_look), self._most_steps)
            if simulator.now == self._phases.next_look:
                self._phases.look()
        self._seconds += time.perf_counter() - began
        if self._counter[ARRIVALS] > self._collected:
            self._collect()
        return self._due_arrivals() if self._arrived else []

    def deadlock(self) -> tuple[str, ...]:
        """Channels that wait for each other in a circle, which only an unsafe routing allows."""
        self._require_running()
        return find_deadlock(self._simulator.state, self._simulator.plan)

    def finish(self) -> Result:
        """End the simulation where it is, and return its statistics."""
        if not self._result:
            self._phases.close(self.deadlock(), self.pending)
            self._result = self._phases.result(True, self._warnings, self._seconds)
            self.__exit__()
        return self._result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Finish the simulation and end its threads."""
        if not self._result:
            self.finish()
        self._phases.telemetry_reader.close()
        self._simulator.__exit__()

    def _require_running(self) -> None:
        if self._result:
            raise InputError("this simulation has finished; make a new one")

    def _host(self, name: str | None) -> tuple[int, int]:
        if (host := self._hosts.get(self._first_host if name is None else name)) is None:
            raise InputError(
                f"traffic_class = {name!r} is not a Host class; {suggestion(name, self._hosts)}"
            )
        return host

    def _node(self, key: str, node: int) -> int:
        if type(node) is not int or node not in self._live:
            node = _whole(key, node, 0, self._simulator.plan.network.nodes - 1)
            if node not in self._live:
                raise InputError(f"{key} = {node}, but that node's router is dead; choose another")
        return node

    def _add_messages(self, count: int) -> None:
        """Add `count` message records, after collecting any arrivals of an interrupted step."""
        self._collect()
        messages = self._simulator.state.messages
        self._free += range(len(messages.message) - 1, len(messages.message) - 1 + count)
        message = np.append(messages.message, messages.message[-1:].repeat(count))
        self._simulator.change_messages(
            message=message, arrived=np.zeros(len(messages.arrived) + count, np.int32)
        )
        self._view = self._simulator.views[0]

    def _collect(self) -> None:
        messages = self._simulator.state.messages
        first, self._collected = self._collected, int(messages.counter[ARRIVALS])
        numbers = messages.arrived.take(range(first, self._collected), mode="wrap").tolist()
        fields = ["done", "source", "destination", "flits", "ready", "traffic_class"]
        for number, (*facts, kind) in zip(
            numbers, messages.message[numbers][fields].tolist(), strict=True
        ):
            heappush(self._free, number)
            order, tag = self._on_the_way.pop(number)
            self._arrived.append((facts[0], order, Arrival._make([*facts, self._names[kind], tag])))
        self._arrived.sort()

    def _due_arrivals(self) -> list[Arrival]:
        """Take the arrivals that are complete, which may be some cycles after their last flit."""
        due = [arrival for cycle, _, arrival in self._arrived if cycle < self._simulator.now]
        del self._arrived[: len(due)]
        return due


def _whole(key: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value <= most:
        raise InputError(
            f"{key} = {value!r}, but it should be a whole number from {least} to {most:,}"
        )
    return index(value)
