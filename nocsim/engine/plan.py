"""Everything about a scenario that is settled before any state is allocated."""

import math
from dataclasses import dataclass

import numpy as np

from nocsim.engine import memory
from nocsim.engine.ports import Ports, describe_ports
from nocsim.errors import InputError
from nocsim.limits import require_memory
from nocsim.routing.base import Routes
from nocsim.scenario import Scenario
from nocsim.topology.connectivity import require_connected
from nocsim.topology.network import Network
from nocsim.workload.base import Pattern
from nocsim_kernels.layout import FLITS, TIME_BITS


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    network: Network
    routes: Routes
    patterns: tuple[Pattern, ...]
    ports: Ports

    @property
    def fill_cycles(self) -> int:
        """No packet takes longer than this to cross an empty network."""
        kinds = self.ports.kinds[self.ports.kinds["peer_depth"] > 0]
        waits = kinds["routed_wait"].astype(np.int64) + kinds["granted_wait"]
        round_trip = int(kinds["delay"].max(axis=0).sum()) + int(kinds["sent_wait"].max())
        flit_cycles = max(
            round_trip / kinds["peer_depth"].min(),
            kinds["output_time"].max() / 2**TIME_BITS,
            kinds["sent_wait"].max() + 1,
        )
        head_cycles = (self.routes.most_hops + 2) * (waits + kinds["delay"][:, FLITS]).max()
        flits = max(traffic.packet_flits for traffic in self.scenario.traffic)
        return math.ceil(float(head_cycles + flits * flit_cycles))


def plan(scenario: Scenario) -> Plan:
    """Build the network, its routes and its traffic, or raise an InputError."""
    what = f"this scenario of {scenario.topology.size().routers:,} routers"
    require_memory(memory.least_bytes(scenario), what)
    network = scenario.topology.build()
    require_connected(scenario.topology, network)
    shortest_packet = min(traffic.packet_flits for traffic in scenario.traffic)
    ports = describe_ports(network, scenario.router, shortest_packet)
    require_memory(memory.state_bytes(scenario, ports), what)
    memory.require_numbers_to_fit(scenario, ports)
    patterns = tuple(_pattern(scenario, network, place) for place in range(len(scenario.traffic)))
    routes = scenario.routing.routes(scenario.topology, network, scenario.router.vcs)
    return Plan(scenario, network, routes, patterns, ports)


def _pattern(scenario: Scenario, network: Network, place: int) -> Pattern:
    random = np.random.default_rng([scenario.seed, place])
    try:
        return scenario.traffic[place].pattern(network, random)
    except InputError as error:
        raise InputError(f"traffic[{place}].{error}") from None
