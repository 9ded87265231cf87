from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import combinations, permutations

import numpy as np
import pytest

import nocsim as ns
from nocsim_kernels.routing.relations.table import PORT_BITS

WIRINGS = ("ring", "switch", "fully_connected")


@pytest.mark.parametrize("seed", range(12))
def test_a_row_is_as_far_across_as_its_wiring_makes_it(seed):
    from scipy.sparse.csgraph import dijkstra

    chance = np.random.default_rng(seed)
    rows = [(str(chance.choice(WIRINGS)), int(chance.integers(2, 5))) for _ in range(1 + seed % 3)]
    topology = ns.MultiDimensional(
        dimensions=[
            {"wiring": wiring, "length": length, "link": {"latency_cycles": 10**axis}}
            for axis, (wiring, length) in enumerate(rows)
        ]
    )
    network = topology.build()
    assert topology.size() == (network.routers, network.ports, network.nodes)
    latency = np.array([wire.latency_cycles for wire in network.links])
    distance = dijkstra(network.matrix(latency[network.link[network.channels()[0]]]))
    for a, b in combinations(range(network.nodes), 2):
        apart = abs(np.subtract(*(np.unravel_index(x, topology.shape, "F") for x in (a, b))))
        hops = [
            {"ring": min(steps, length - steps), "switch": 2, "fully_connected": 1}[wiring]
            * (steps > 0)
            for (wiring, length), steps in zip(rows, apart, strict=True)
        ]
        assert distance[a, b] == sum(count * 10**axis for axis, count in enumerate(hops))


def test_too_many_ports_are_refused():
    with pytest.raises(ns.InputError, match="600 ports"):
        ns.MultiDimensional(dimensions=[{"wiring": "switch", "length": 600}])


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("wirings", list(permutations(WIRINGS))[::2])
def test_routes_are_shortest_in_dimension_order_and_cannot_deadlock(wirings, backwards):
    lengths = {"ring": 6, "switch": 3, "fully_connected": 2 + backwards}
    topology = ns.MultiDimensional(
        dimensions=[{"wiring": x, "length": lengths[x]} for x in wirings]
    )
    network = topology.build()
    routes = ns.DimensionOrder(backwards=backwards).routes(topology, network, 2)
    table, waits = routes.table.reshape(network.routers, -1).tolist(), defaultdict(set)
    for source, goal in permutations(range(network.nodes), 2):
        path, held = [source], None
        while path[-1] != goal and len(path) < 9:
            vc_set, port = divmod(table[goal][path[-1]], 1 << PORT_BITS)
            port += network.first_port[path[-1]]
            waits[held].add(held := (port, vc_set))
            path.append(network.router_of[network.peer[port]])
        visited = [x for x in path if x < network.nodes]
        places = np.array(np.unravel_index(visited, topology.shape, "F")).T
        axes = np.diff(places, axis=0).nonzero()[1].tolist()
        assert axes == sorted(axes, reverse=backwards)
        apart = dict(zip(wirings, abs(places[0] - places[-1]), strict=True))
        ring = min(apart["ring"], 6 - apart["ring"])
        assert len(path) - 1 == ring + 2 * (apart["switch"] > 0) + (apart["fully_connected"] > 0)
    TopologicalSorter(waits).prepare()
