"""Concentrated meshes, butterflies and dragonflies against their formulas."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import nocsim as ns

CMESH = ns.ConcentratedMesh(shape=(4, 4), concentration=(2, 2), express=True)
FLATFLY = ns.FlattenedButterfly(shape=(4, 3), concentration=2)
DRAGONFLY = ns.Dragonfly(routers_per_group=4, nodes_per_router=2, global_links=2)
BUTTERFLY = ns.Butterfly(arity=3, stages=3)
SHORT = ns.Run(warmup_cycles=200, measure_cycles=1500)


def latencies(topology):
    network = topology.build()
    ports, start, end = network.channels()
    cycles = [network.links[link].latency_cycles for link in network.link[ports]]
    return dict(zip(zip(start.tolist(), end.tolist(), strict=True), cycles, strict=True))


def scenario(topology, **more):
    return ns.Scenario(topology=topology, traffic=[ns.Uniform(load=0.05)], run=SHORT, **more)


@pytest.mark.parametrize(
    ("topology", "routers", "nodes", "channels"),
    [
        (CMESH, 16, 64, 16 * 4),
        (ns.ConcentratedMesh(shape=(5, 3), concentration=3, express=True), 15, 45, 44 + 8),
        (ns.ConcentratedMesh(shape=(4, 1, 3), express=True), 12, 12, 34 + 8),
        (ns.ConcentratedMesh(shape=(1,), concentration=5), 1, 5, 0),
        (FLATFLY, 12, 24, 12 * (3 + 2)),
        (ns.FlattenedButterfly(shape=(1, 1)), 1, 1, 0),
        (DRAGONFLY, 36, 72, 36 * (3 + 2)),
        (DRAGONFLY.replace(groups=4), 16, 32, 16 * 3 + 4 * 3 * 2),
        (BUTTERFLY, 18, 27, 2 * 27),
        (ns.Butterfly(arity=4, stages=2), 4, 16, 16),
        (ns.Butterfly(arity=144, stages=1), 1, 144, 0),
    ],
)
def test_sizes(topology, routers, nodes, channels):
    network = topology.build()
    assert (network.routers, network.nodes, len(network.channels()[0])) == (
        routers,
        nodes,
        channels,
    )
    assert topology.size() == (routers, network.ports, nodes)
    assert ns.Topology.from_dict(topology.to_dict()).to_dict() == topology.to_dict()


def test_nodes_are_numbered_row_by_row_over_their_blocks():
    assert np.flatnonzero(CMESH.build().node_router == 5).tolist() == [18, 19, 26, 27]
    assert FLATFLY.build().node_router.tolist() == [node // 2 for node in range(24)]


def test_a_link_takes_as_long_as_it_is():
    mesh = latencies(CMESH.replace(cycles_per_pitch=1))
    assert [mesh[pair] for pair in [(0, 1), (5, 9), (0, 2), (7, 15)]] == [2, 2, 4, 4]
    assert (4, 6) not in mesh
    folded = ns.FlattenedButterfly(shape=(8,), floor=(4, 2), concentration=(2, 3))
    assert latencies(folded.replace(cycles_per_pitch=2))[0, 7] == 1 + 2 * (3 * 2 + 3 - 1)


def test_a_flattened_butterfly_takes_a_hop_for_each_dimension():
    network = ns.FlattenedButterfly(shape=(3, 4, 2)).build()
    differing = (network.cell[:, None] != network.cell).sum(axis=2)
    assert np.array_equal(shortest_path(network.matrix()), differing)


@pytest.mark.parametrize(("groups", "links"), [(None, 1), (5, 2), (4, 2), (2, 8)])
def test_every_two_groups_have_equally_many_links(groups, links):
    dragonfly = DRAGONFLY.replace(groups=groups, global_link=ns.Link(latency_cycles=7))
    _, start, end = dragonfly.build().channels()
    far = start // 4 != end // 4
    pairs = Counter(zip(start[far] // 4, end[far] // 4, strict=True))
    assert pairs == dict.fromkeys(itertools.permutations(range(groups or 9), 2), links)
    assert np.bincount(start[far]).max() == 2
    assert all(
        (cycles == 7) == (a // 4 != b // 4) for (a, b), cycles in latencies(dragonfly).items()
    )


@pytest.mark.parametrize("stages", [2, 3, 4])
def test_a_butterfly_has_one_route_between_any_two_rows(stages):
    butterfly = ns.Butterfly(arity=2, stages=stages)
    routes = np.linalg.matrix_power(butterfly.build().matrix().toarray().astype(int), stages - 1)
    assert (routes[: butterfly.rows, : butterfly.rows] == 1).all()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: DRAGONFLY.replace(groups=10), "groups = 10, but .* at most 9"),
        (lambda: DRAGONFLY.replace(nodes_per_router=510), "515 ports, but the limit is 512"),
        (lambda: ns.Butterfly(arity=171, stages=2), "513 ports, .* lower arity"),
        (lambda: ns.FlattenedButterfly(shape=(400, 400)), "799 ports"),
        (lambda: FLATFLY.replace(floor=(5, 2)), "floor has 10 places, but there are 12"),
        (lambda: CMESH.replace(concentration=(2, 2, 2)), "more dimensions"),
        (lambda: CMESH.replace(concentration=0), "concentration"),
        (lambda: CMESH.replace(cycles_per_pitch=1, link=ns.Link(latency_ns=2)), "not latency_ns"),
        (lambda: ns.Package(die=BUTTERFLY, grid=(2,)), "one-way links cannot be a die's"),
        (lambda: ns.check(scenario(BUTTERFLY, faults=ns.Faults(routers=[3]))), "no way round"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ns.InputError, match=message):
        build()


@pytest.mark.parametrize("topology", [CMESH, FLATFLY, DRAGONFLY], ids=lambda each: each.kind)
def test_they_take_faults_and_go_into_packages(topology):
    faulty = scenario(topology, faults=ns.Faults(routers=[5], links=[(0, 1)]))
    for each in (faulty, scenario(ns.Package(die=topology, grid=(2,)))):
        assert ns.check(each).deadlock_free
        result = ns.run(each)
        assert result.flits.in_flight == 0
        assert result.accepted_load == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(
    "topology",
    [CMESH, FLATFLY, DRAGONFLY, BUTTERFLY, ns.Butterfly(arity=4, stages=2)],
    ids=lambda each: each.kind,
)
def test_the_floor_plan_draws_every_link(topology):
    axes = ns.plot.heat_map(ns.run(scenario(topology)))
    (links,) = (each for each in axes.collections if each.get_gid() == "links")
    assert len(links.get_paths()) == len(topology.build().channels()[0])
