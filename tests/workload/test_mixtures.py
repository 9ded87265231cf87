import numpy as np
import pytest

import nocsim as ns
from nocsim.plan import plan

MESH = ns.Mesh(shape=(4, 4))
DRAGONFLY = ns.Dragonfly(routers_per_group=2, nodes_per_router=1, global_links=1)


def shares(traffic, source, topology=MESH, **more):
    pattern = plan(ns.Scenario(topology=topology, traffic=[traffic], **more)).classes[0].pattern
    own = pattern.sources == source
    return dict(zip(pattern.destinations[own].tolist(), np.array(pattern.rates)[own], strict=True))


@pytest.mark.parametrize(
    ("pattern", "topology", "source", "expected"),
    [
        (ns.Diagonal, MESH, 15, {15: 2 / 3, 0: 1 / 3}),
        (ns.OtherNodes, MESH, 3, {i: 1 / 15 for i in range(16) if i != 3}),
        (ns.Asymmetric, MESH, 11, {3: 0.5, 11: 0.5}),
        (ns.RowToColumn, MESH, 6, dict.fromkeys([1, 5, 9, 13], 0.25)),
        (ns.NextGroup, DRAGONFLY, 5, {0: 0.5, 1: 0.5}),
        (ns.Taper, MESH, 5, {i: 1 / 32 + (i < 12 and i % 4 < 3) / 18 for i in range(16)}),
    ],
)
def test_a_sources_shares(pattern, topology, source, expected):
    assert shares(pattern(load=0.1), source, topology) == pytest.approx(expected)


def test_a_dead_destinations_share_goes_to_the_others():
    found = shares(ns.RowToColumn(load=0.1), 6, faults=ns.Faults(routers=[9]))
    assert found == pytest.approx(dict.fromkeys([1, 5, 13], 1 / 3))


def test_background_traffic_spares_its_nodes():
    # All the load of a row of four arrives at its one other node.
    spared = ns.Background(load=0.1, excluded=(0, 1, 2))
    scenario = ns.Scenario(topology=ns.Mesh(shape=(4,)), traffic=[spared])
    assert ns.check(scenario).throughput_bound == 0.25
    assert ns.run(scenario).hops_mean == pytest.approx(1.5, rel=0.08)


def test_the_next_group_shares_one_global_link():
    dragonfly = ns.Dragonfly(routers_per_group=4, nodes_per_router=2, global_links=2)
    scenario = ns.Scenario(topology=dragonfly, traffic=[ns.NextGroup(load=0.05)])
    assert ns.check(scenario).throughput_bound == pytest.approx(1 / 8)


@pytest.mark.parametrize(
    ("traffic", "message"),
    [
        (ns.Background(load=0.1, excluded=range(16)), "excluded names every node"),
        (ns.Background(load=0.1, excluded=[16]), r"excluded\[0\] = 16"),
        (ns.NextGroup(load=0.1, row_nodes=17), "row_nodes = 17, but there are 16"),
        (ns.RowToColumn(load=0.1, row_nodes=5), "row_nodes = 5 needs as many rows"),
    ],
)
def test_refusals(traffic, message):
    with pytest.raises(ns.InputError, match=message):
        ns.check(ns.Scenario(topology=MESH, traffic=[traffic]))
