"""Everything about a scenario that is settled before any state is allocated."""

from dataclasses import dataclass

import numpy as np

from nocsim.engine.ports import Ports, describe_ports
from nocsim.errors import InputError
from nocsim.routing.base import Routes
from nocsim.scenario import Scenario
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    network: Network
    routes: Routes
    patterns: tuple[Pattern, ...]
    ports: Ports


def plan(scenario: Scenario) -> Plan:
    network = scenario.topology.build()
    routes = scenario.routing.routes(scenario.topology, network, scenario.router.vcs)
    patterns = tuple(_pattern(scenario, network, place) for place in range(len(scenario.traffic)))
    shortest_packet = min(traffic.packet_flits for traffic in scenario.traffic)
    ports = describe_ports(network, scenario.router, shortest_packet)
    return Plan(scenario, network, routes, patterns, ports)


def _pattern(scenario: Scenario, network: Network, place: int) -> Pattern:
    try:
        return scenario.traffic[place].pattern(network, np.random.default_rng([scenario.seed, place]))
    except InputError as error:
        raise InputError(f"traffic[{place}].{error}") from None
