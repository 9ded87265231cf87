"""From a scenario to its network, ports, traffic and routes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from nocsim.errors import InputError
from nocsim.limits import MAX_CYCLES, require_memory
from nocsim.plan import memory
from nocsim.plan.capacity import retry_limit
from nocsim.plan.classes import PlannedClass, plan_classes
from nocsim.plan.ports import Ports, describe_ports
from nocsim.plan.scheduling import Scheduling, plan_scheduling
from nocsim.plan.vc_groups import VcGroups, group_vcs
from nocsim.routing.base import Routes, TooFewVcs, vc_range
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.topology.terminals import with_node_ports
from nocsim.topology.wiring import wire_up
from nocsim.workload import RandomTraffic, Reply


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    network: Network
    routes: Routes
    classes: tuple[PlannedClass, ...]
    ports: Ports
    vc_groups: VcGroups
    scheduling: Scheduling

    @cached_property
    def seed(self) -> int:
        """For the kernels. NumPy's streams from 0 up belong to the classes."""
        return int(self.random().integers(2**63))

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.scenario.seed, len(self.classes)])

    @cached_property
    def senders(self) -> int:
        """Nodes that send traffic of any class."""
        sends = np.zeros(self.network.nodes, np.bool_)
        for each in self.classes:
            sends[each.senders] = True
        return max(int(sends.sum()), 1)

    @property
    def load(self) -> float:
        """What the scenario asks of each node that sends."""
        return sum(each.load * (len(each.senders) / self.senders) for each in self.classes)

    @property
    def window(self) -> tuple[int, int]:
        """The first cycle to measure, and the one after the last."""
        return (0, 2 * MAX_CYCLES) if self.scenario.is_finite else self.scenario.run.window()

    @property
    def needs_messages(self) -> bool:
        random = all(isinstance(each, RandomTraffic) for each in self.scenario.traffic)
        varies = any(each.pattern.shares is not None for each in self.classes)
        return not random or varies or self.network.ports_per_node > 1

    @cached_property
    def has_multicast(self) -> bool:
        return any(each.placed.graph.copy.any() for each in self.classes if each.placed)

    @cached_property
    def open_requests(self) -> dict[int, int]:
        """By class of requests, the most that a node may have."""
        traffic, requests_of = enumerate(self.scenario.traffic), self.scenario.requests_of
        return {requests_of[i]: each.outstanding for i, each in traffic if isinstance(each, Reply)}

    @cached_property
    def first_rows(self) -> list[int]:
        """Among the kernels' messages, where each class's graph begins; and then the end."""
        requests = (len(self.classes[i].senders) * most for i, most in self.open_requests.items())
        rows = (len(each.placed.graph) if each.placed else 0 for each in self.classes)
        return list(accumulate(rows, initial=sum(requests)))

    def rows_of(self, place: int) -> slice:
        return slice(*self.first_rows[place : place + 2])

    @property
    def memory_bytes(self) -> int:
        state = memory.state_bytes(self.scenario, self.network, self.ports)
        return state + self.routes.nbytes + self.first_rows[-1] * memory.BYTES_A_MESSAGE

    @cached_property
    def fill_cycles(self) -> int:
        """No packet takes longer than this to cross an empty network."""
        ports = self.ports.wired
        hop = max(port.head_wait + port.own.period + port.flit_delay for port in ports)
        flit = max(
            max(port.round_trip / port.peer_depth, 1 / retry_limit(port), 1 + port.body_wait)
            for port in ports
        )
        busy = (x for x in self.classes if x.load or not isinstance(x.traffic, RandomTraffic))
        flits = max((each.traffic.longest_packet for each in busy), default=1)
        return math.ceil((self.routes.most_hops + 2) * hop + flits * flit)

    def port_name(self, port: int) -> str:
        """The link that leaves by a port."""
        network, ports, name = self.network, self.ports, self.scenario.topology.router_name
        ends = [
            name(network.router_of[end])
            if end < network.ports
            else f"node {ports.nodes[end - network.ports]}"
            for end in (port, ports.peer[port])
        ]
        return " -> ".join(ends)

    def channel_name(self, input_vc: int) -> str:
        port, vc = divmod(input_vc, 1 << memory.vc_bits(self.network.most_vcs))
        return f"{self.port_name(self.ports.peer[port])} VC {vc}"


def plan(scenario: Scenario) -> Plan:
    """Build the network, its routes and its traffic, or raise an InputError."""
    what = f"this scenario of {scenario.topology.size().routers:,} routers"
    require_memory(memory.least_bytes(scenario), what, at_least=True)
    blueprint = scenario.faults.apply(scenario.topology, scenario.seed)
    network = wire_up(blueprint, scenario.router, scenario.clock_ghz, scenario.flit_bytes)
    network = with_node_ports(network, scenario.endpoint.ports)
    classes = plan_classes(scenario, network)
    ports = describe_ports(network, min(each.shortest_packet for each in classes))
    require_memory(memory.state_bytes(scenario, network, ports), what)
    memory.require_numbers_to_fit(network, ports)
    groups, scheduling = group_vcs(scenario, network), plan_scheduling(scenario, network, ports)
    return Plan(
        scenario, network, _routes(scenario, network, groups), classes, ports, groups, scheduling
    )


def _routes(scenario: Scenario, network: Network, groups: VcGroups) -> Routes:
    """They are laid out for the fewest VCs that any class has at any router."""
    try:
        routes = scenario.routing.routes(scenario.topology, network, groups.routing_vcs)
    except TooFewVcs as error:
        if not groups.reserved:
            raise
        raise InputError(
            f"{groups.cause} leaves some class {groups.routing_vcs} of the {network.fewest_vcs} "
            f"VCs, but {error.need} for each"
        ) from None
    further_vcs = 0 if groups.reserved else vc_range(network.fewest_vcs, network.most_vcs)
    if routes.adaptive_vcs:
        return replace(routes, adaptive_vcs=routes.adaptive_vcs | further_vcs)
    return (
        routes if routes.second_leg else replace(routes, lower_vcs=routes.lower_vcs | further_vcs)
    )
