"""From a scenario to its network, ports, traffic and routes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nocsim.errors import InputError
from nocsim.limits import require_memory
from nocsim.plan import memory
from nocsim.plan.capacity import retry_limit
from nocsim.plan.ports import Ports, describe_ports
from nocsim.plan.scheduling import Scheduling, VcGroups, group_vcs, plan_scheduling
from nocsim.routing.base import Routes, TooFewVcs, vc_range
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.topology.wiring import wire_up
from nocsim.workload.base import Pattern


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    network: Network
    routes: Routes
    patterns: tuple[Pattern, ...]
    ports: Ports
    vc_groups: VcGroups
    scheduling: Scheduling

    @cached_property
    def seed(self) -> int:
        """For the kernels. NumPy's streams from 0 up belong to the patterns."""
        return int(self.random().integers(2**63))

    def random(self) -> np.random.Generator:
        return np.random.default_rng([self.scenario.seed, len(self.patterns)])

    @cached_property
    def senders(self) -> int:
        """Nodes that send traffic of any class."""
        sends = np.zeros(self.network.nodes, np.bool_)
        for pattern in self.patterns:
            sends[pattern.sources] = True
        return int(sends.sum())

    @property
    def load(self) -> float:
        """What the scenario asks of each node that sends."""
        shares = (len(pattern.sources) / self.senders for pattern in self.patterns)
        return sum(x.load * share for x, share in zip(self.scenario.traffic, shares, strict=True))

    @property
    def memory_bytes(self) -> int:
        return memory.state_bytes(self.scenario, self.network, self.ports) + self.routes.nbytes

    @cached_property
    def fill_cycles(self) -> int:
        """No packet takes longer than this to cross an empty network."""
        ports = self.ports.wired
        hop = max(port.head_wait + port.own.period + port.flit_delay for port in ports)
        flit = max(
            max(port.round_trip / port.peer_depth, 1 / retry_limit(port), 1 + port.body_wait)
            for port in ports
        )
        flits = max(
            traffic.packet_flits if traffic.load else 1 for traffic in self.scenario.traffic
        )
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
    ports = describe_ports(network, min(traffic.packet_flits for traffic in scenario.traffic))
    require_memory(memory.state_bytes(scenario, network, ports), what)
    memory.require_numbers_to_fit(network, ports)
    patterns = tuple(_pattern(scenario, network, place) for place in range(len(scenario.traffic)))
    groups, scheduling = group_vcs(scenario, network), plan_scheduling(scenario, network, ports)
    return Plan(
        scenario, network, _routes(scenario, network, groups), patterns, ports, groups, scheduling
    )


def _routes(scenario: Scenario, network: Network, groups: VcGroups) -> Routes:
    """They are laid out for the fewest VCs that any class has at any router."""
    try:
        routes = scenario.routing.routes(scenario.topology, network, groups.routing_vcs)
    except TooFewVcs as error:
        if not groups.reserved:
            raise
        raise InputError(
            f"reserved_vcs leaves some class {groups.routing_vcs} of the {network.fewest_vcs} VCs, "
            f"but {error.need} for each"
        ) from None
    further_vcs = 0 if groups.reserved else vc_range(network.fewest_vcs, network.most_vcs)
    if routes.adaptive_vcs:
        return replace(routes, adaptive_vcs=routes.adaptive_vcs | further_vcs)
    return (
        routes if routes.second_leg else replace(routes, lower_vcs=routes.lower_vcs | further_vcs)
    )


def _pattern(scenario: Scenario, network: Network, place: int) -> Pattern:
    random = np.random.default_rng([scenario.seed, place])
    try:
        return scenario.traffic[place].pattern(network, random)
    except InputError as error:
        raise InputError(f"traffic[{place}].{error}") from None
