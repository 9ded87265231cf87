"""From a scenario to its network, ports, traffic and routes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from nocsim.errors import InputError
from nocsim.limits import MAX_CYCLES, MAX_NODE_PORTS, require_memory
from nocsim.plan import memory
from nocsim.plan.capacity import retry_limit
from nocsim.plan.classes import PlannedClass, plan_classes
from nocsim.plan.options import require_options_to_fit, router_options
from nocsim.plan.ports import Ports, describe_ports
from nocsim.plan.scheduling import Scheduling, plan_scheduling
from nocsim.plan.vc_groups import VcGroups, group_vcs
from nocsim.router import Router
from nocsim.routing.base import Routes, TooFewVcs, vc_range
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.topology.planes import Planes, in_planes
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
    options: Router | None
    """The routers' settings, if any option is on."""
    plane: "Plan | None" = None

    @property
    def one_plane(self) -> "Plan":
        """Routes are those of the first plane, where there are several."""
        return self.plane or self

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
        one_by_one = not self.scenario.endpoint.interleaves
        return not random or varies or one_by_one or self.network.ports_per_node > 1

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
    topology = scenario.topology
    if isinstance(topology, Planes):
        plane = _plan_network(scenario.replace(topology=topology.plane), what)
        network = in_planes(plane.network, topology.count)
        ports = _ports(scenario, network, plane.classes, what)
        scheduling = plan_scheduling(scenario, network, ports)
        planned = replace(
            plane,
            scenario=scenario,
            network=network,
            ports=ports,
            scheduling=scheduling,
            plane=plane,
        )
    else:
        planned = _plan_network(scenario, what)
    _require_node_ports(planned)
    if planned.options:
        longest = max(traffic.longest_packet for traffic in scenario.traffic)
        require_options_to_fit(
            planned.options, planned.ports, planned.scheduling, longest, planned.has_multicast
        )
    return planned


def _plan_network(scenario: Scenario, what: str) -> Plan:
    blueprint = scenario.faults.apply(scenario.topology, scenario.seed)
    network = wire_up(blueprint, scenario.router, scenario.clock_ghz, scenario.flit_bytes)
    network = with_node_ports(network, scenario.endpoint.ports)
    classes, options = plan_classes(scenario, network), router_options(network)
    ports = _ports(scenario, network, classes, what)
    groups, scheduling = group_vcs(scenario, network), plan_scheduling(scenario, network, ports)
    routes = _routes(scenario, network, groups)
    return Plan(scenario, network, routes, classes, ports, groups, scheduling, options)


def _ports(
    scenario: Scenario, network: Network, classes: tuple[PlannedClass, ...], what: str
) -> Ports:
    ports = describe_ports(network, min(each.shortest_packet for each in classes))
    require_memory(memory.state_bytes(scenario, network, ports), what)
    memory.require_numbers_to_fit(network, ports)
    return ports


def _require_node_ports(planned: Plan) -> None:
    if (ports := planned.network.ports_per_node) > MAX_NODE_PORTS:
        raise InputError(
            f"a node has {ports} ports in all its planes, but the limit is {MAX_NODE_PORTS}"
        )
    for place, traffic in enumerate(planned.scenario.traffic):
        if (traffic.port or 0) >= ports:
            raise InputError(
                f"traffic[{place}].port = {traffic.port}, but a node's ports are 0 to {ports - 1}"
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
