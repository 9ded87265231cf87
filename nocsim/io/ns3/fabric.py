"""ns-3's nodes and links as routers and nodes here.

A switch is a router. Each link of a host is a node, as each is a NIC with a rate of its own, and as
no packet may pass through a host.
"""

from collections import Counter
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.limits import require_memory
from nocsim.config.link import Link
from nocsim.io.ns3.flows import Flows
from nocsim.io.ns3.topology import Cable, TopologyFile
from nocsim.topology import Edge, Graph
from nocsim.topology.network import Integers
from nocsim_kernels.runtime.arrays import Array

MOST_NICS = 32
_HOP = 2.0**36
"""What a hop adds to a route's length beside its nanoseconds, so that the fewest hops win."""


class Nic(NamedTuple):
    host: int
    router: int
    cable: Cable


class Paths(NamedTuple):
    """For each flow, the nodes at its ends and ns-3's base round trip between them."""

    source: Integers
    destination: Integers
    round_trip_ns: Integers


class Fabric:
    def __init__(self, file: TopologyFile, payload_bytes: int) -> None:
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components, dijkstra

        self.file, self._payload_bytes = file, payload_bytes
        self.router_of = {switch: router for router, switch in enumerate(sorted(file.switches))}
        self.trunks: dict[tuple[int, int], Cable] = {}
        by_host: dict[int, list[Nic]] = {}
        for (low, high), cable in file.cables.items():
            if low in file.switches and high in file.switches:
                self.trunks[self.router_of[low], self.router_of[high]] = cable
            else:
                host, switch = (high, low) if low in file.switches else (low, high)
                by_host.setdefault(host, []).append(Nic(host, self.router_of[switch], cable))
        if not 0 < (most := max(map(len, by_host.values()), default=0)) <= MOST_NICS:
            raise InputError(
                f"its hosts have up to {most} links, but that should be 1 to {MOST_NICS}"
            )

        self.nics: list[Nic] = []
        """By node: every host's first link, then every host's second, and so on."""
        self._nodes_of = np.full((most, file.nodes), -1)
        for place, host in sorted(
            (x, host) for host, own in by_host.items() for x in range(len(own))
        ):
            self._nodes_of[place, host] = len(self.nics)
            self.nics.append(by_host[host][place])

        routers, ends = len(self.router_of), np.array(list(self.trunks), int).reshape(-1, 2).T
        self._leaves, self._leaf_of = np.unique([x.router for x in self.nics], return_inverse=True)
        require_memory(16 * len(self._leaves) * routers, "finding its routes")
        lengths = [_HOP + self._round_trip_ns(cable) for cable in self.trunks.values()]
        matrix = csr_array((np.array(lengths), tuple(ends)), shape=(routers, routers))
        distance = dijkstra(matrix, directed=False, indices=self._leaves)
        self._between_leaves = distance[:, self._leaves]
        self._tier = np.nan_to_num(distance.min(axis=0) / _HOP, posinf=0).astype(int)
        self._part = connected_components(matrix, directed=False)[1]
        self._nic_ns = np.array([self._round_trip_ns(nic.cable) for nic in self.nics])

    def _round_trip_ns(self, cable: Cable) -> int:
        """A link's part of ns-3's base round trip: its delay twice, and a payload's time once."""
        return 2 * int(cable.delay_ns) + int(round(self._payload_bytes / cable.gbytes_per_s, 6))

    @property
    def longest_round_trip_ns(self) -> int:
        slowest = np.zeros(len(self._leaves))
        np.maximum.at(slowest, self._leaf_of, self._nic_ns)
        between = np.nan_to_num(self._between_leaves, posinf=-1)
        return int((between % _HOP + slowest + slowest[:, None])[between >= 0].max())

    def paths(self, flows: Flows) -> Paths:
        """Draw each flow's NICs among those with the fewest hops. NVSwitches win ties."""
        random, count = np.random.default_rng(0), len(flows.source)
        nvswitches = [self.router_of[each] for each in self.file.nvswitches]
        off_nvlink = ~np.isin(self._leaves, nvswitches)[self._leaf_of]
        best, chosen = np.full(count, np.inf), np.zeros((2, count), int)
        for sends, receives in product(self._nodes_of, repeat=2):
            ends = np.array([sends[flows.source], receives[flows.destination]])
            cost = (
                2 * np.floor(self._length(ends) / _HOP) + off_nvlink[ends[0]] + random.random(count)
            )
            better = (cost < best) & (ends >= 0).all(axis=0)
            best[better], chosen[:, better] = cost[better], ends[:, better]
        flows.refuse_any(np.isinf(best), "but no switches join those; check the topology")
        round_trip_ns = self._length(chosen) % _HOP + self._nic_ns[chosen].sum(axis=0)
        return Paths(chosen[0], chosen[1], round_trip_ns.astype(np.int64))

    def _length(self, ends: Integers) -> Array:
        return np.asarray(self._between_leaves[tuple(self._leaf_of[ends])])

    def graph(self, link_for: Callable[[Cable], Link]) -> Graph:
        links = {cable: link_for(cable) for cable in dict.fromkeys(self.file.cables.values())}
        of_nodes = Counter(nic.cable for nic in self.nics).most_common(1)[0][0]
        of_trunks = Counter(self.trunks.values() or [of_nodes]).most_common(1)[0][0]
        edges: list[Any] = [
            ends if cable == of_trunks else Edge(routers=ends, link=links[cable])
            for ends, cable in self.trunks.items()
        ]
        joins, tiers = self._joined()
        edges += joins
        return Graph(
            edges=tuple(edges),
            nodes=tuple(nic.router for nic in self.nics),
            node_link=links[of_nodes],
            node_links={n: links[x.cable] for n, x in enumerate(self.nics) if x.cable != of_nodes},
            router_tiers=tuple(tiers.tolist()),
            link=links[of_trunks] if edges else Link(),
        )

    def _joined(self) -> tuple[list[tuple[int, int]], Integers]:
        """Edges that make one network of its parts, and the tiers with those.

        Each smaller part hangs by one edge below a leaf of the largest, so no route within a part
        can take such an edge.
        """
        part, tier = self._part, self._tier
        of_leaves = part[self._leaves]
        in_main = part == of_leaves[np.bincount(part)[of_leaves].argmax()]
        highest_first = np.argsort(-tier, kind="stable")
        tops = highest_first[np.unique(part[highest_first], return_index=True)[1]]
        tops = tops[~in_main[tops]]
        above = np.resize(self._leaves[in_main[self._leaves]], len(tops))
        joins = list(zip(tops.tolist(), above.tolist(), strict=True))
        return joins, tier + in_main * (tier[tops].max(initial=-1) + 1)

    def notes(self) -> list[str]:
        """How the network here differs from the file's."""
        hosts, notes = np.flatnonzero(self._nodes_of[0] >= 0), []
        if hosts[-1] >= len(hosts):
            notes.append(f"only hosts are nodes here, so host {hosts[-1]} is node {len(hosts) - 1}")
        if len(self.nics) > len(hosts):
            notes.append(f"each further link of a host is a node too, from node {len(hosts)} on")
        if joins := self._part.max():
            notes.append(f"{joins:,} links that no flow takes are added, to join its switches up")
        if any(self._tier[low] == self._tier[high] for low, high in self.trunks):
            notes.append("it has links within a tier, so routes may be longer or fewer than ns-3's")
        return notes
