"""The wiring of scale-up and scale-out fabrics, against their definitions."""

import itertools
from collections import Counter

import numpy as np
import pytest

import nocsim as ns

DOMAIN = ns.SwitchedDomain(accelerators=4, planes=2)
LEAF_SPINE = ns.LeafSpine(leaves=4, nodes_per_leaf=4, spines=2)
CLOS = ns.Clos(pods=3, leaves_per_pod=2, nodes_per_leaf=4, oversubscription=2)
SPARSE = ns.BalancedSparseTree(radix=12, order=2)
TIERS = ns.TwoTiers(domain=DOMAIN, domains=4, scale_out=LEAF_SPINE)


def link_counts(topology):
    """[routers, routers]."""
    network = topology.build()
    counts = np.zeros((network.routers,) * 2, int)
    np.add.at(counts, network.channels()[1:], 1)
    return counts


def neighbours(topology, router):
    return [topology.router_name(x) for x in np.flatnonzero(link_counts(topology)[router])]


def latencies(topology):
    network = topology.build()
    ports, start, end = network.channels()
    cycles = [network.links[link].latency_cycles for link in network.link[ports]]
    return dict(zip(zip(start.tolist(), end.tolist(), strict=True), cycles, strict=True))


@pytest.mark.parametrize(
    ("topology", "routers", "nodes", "links"),
    [
        (DOMAIN, 4 + 2, 4, 4 * 2),
        (DOMAIN.replace(parallel_links=3), 4 + 2, 4, 4 * 2 * 3),
        (ns.SwitchedDomain(accelerators=1), 2, 1, 1),
        (LEAF_SPINE, 4 + 2, 16, 4 * 2),
        (ns.LeafSpine(leaves=3, nodes_per_leaf=8, parallel_links=2), 3 + 4, 24, 3 * 8),
        (CLOS, 6 + 6 + 4, 24, 6 * 2 + 6 * 2),
        (SPARSE, 28 + 14, 28 * 6, 28 * 6),
        (ns.KHopRing(routers=7, reach=3, nodes_per_router=4), 7, 28, 7 * 3),
        (ns.Cubes(grid=(2, 1, 1)), 128, 128, 3 * 128),
        (TIERS, 4 * 6 + 6, 16, 4 * 8 + 16 + 8),
        (ns.TwoTiers(domain=DOMAIN, domains=3, every=3), 3 * 6 + 1, 12, 3 * 8 + 3 * 2),
        (ns.TwoTiers(domain=ns.Torus(shape=(3,)), domains=2), 6 + 6 + 1, 6, 6 + 6 + 6),
    ],
)
def test_sizes(topology, routers, nodes, links):
    network, counts = topology.build(), link_counts(topology)
    assert (network.routers, network.nodes, counts.sum()) == (routers, nodes, 2 * links)
    assert np.array_equal(counts, counts.T)
    assert topology.size() == (routers, network.ports, nodes)
    assert len({topology.router_name(router) for router in range(routers)}) == routers
    assert len(np.unique(network.position, axis=0)) == routers
    assert ns.Topology.from_dict(topology.to_dict()).to_dict() == topology.to_dict()


def test_every_accelerator_links_to_every_plane_and_its_node_can_fill_them_all():
    link = ns.Link(flits_per_cycle=0.5, framing_overhead=0.2)
    domain = ns.SwitchedDomain(accelerators=3, planes=5, parallel_links=2, link=link)
    counts, network = link_counts(domain), domain.build()
    assert (counts[:3, 3:] == 2).all()
    assert counts.sum() == 2 * counts[:3, 3:].sum()
    assert network.links[network.link[network.node_port[0]]].flits_per_cycle == 10 * 0.5 * 0.8


@pytest.mark.parametrize("ratio", [0.5, 1, 2, 4])
@pytest.mark.parametrize("parallel", [1, 2])
def test_oversubscription_is_links_down_over_links_up(ratio, parallel):
    keys = {"nodes_per_leaf": 8, "oversubscription": ratio, "parallel_links": parallel}
    assert link_counts(ns.LeafSpine(leaves=3, **keys))[0].sum() == 8 / ratio
    clos = ns.Clos(pods=2, leaves_per_pod=6, core_oversubscription=3, **keys)
    counts, first_spine = link_counts(clos), 12
    assert counts[0].sum() == 8 / ratio
    assert counts[first_spine, :first_spine].sum() == 3 * counts[first_spine, first_spine:].sum()


@pytest.mark.parametrize("k", [4, 6])
def test_a_clos_of_k_port_switches_is_the_textbook_fat_tree(k):
    clos = ns.Clos(pods=k, leaves_per_pod=k // 2, nodes_per_leaf=k // 2)
    network = clos.build()
    assert (network.nodes, network.routers) == (k**3 // 4, 5 * k**2 // 4)
    assert set(np.diff(network.first_port)) == {k}
    paths = np.linalg.matrix_power(link_counts(clos), 4)
    assert paths[0, k // 2] == (k // 2) ** 2, "one through each core, to a leaf of another pod"


def test_links_to_the_cores_have_their_own_class():
    cycles = latencies(CLOS.replace(core_link=ns.Link(latency_cycles=9)))
    assert {(max(pair) >= 12, each) for pair, each in cycles.items()} == {(False, 1), (True, 9)}


@pytest.mark.parametrize("order", [2, 3, 5, 7])
def test_every_two_groups_of_a_sparse_tree_share_exactly_one_block(order):
    tree = ns.BalancedSparseTree(radix=2 * (order + 1), order=order)
    groups = order**2 + order + 1
    meets = link_counts(tree)[: 2 * groups : 2, 2 * groups :]  # two leaves a group, a spine a block
    assert np.array_equal(meets @ meets.T, 1 + order * np.eye(groups))
    assert set(np.diff(tree.build().first_port)) == {tree.radix}


def test_the_smallest_sparse_tree_has_the_published_blocks_but_for_their_numbers():
    published = {frozenset(map(int, x)) for x in ("124", "135", "167", "237", "256", "346", "457")}
    ours = link_counts(ns.BalancedSparseTree(radix=6, order=2))[14:, :14:2]
    assert any(
        {frozenset(np.compress(block, names).tolist()) for block in ours} == published
        for names in itertools.permutations(range(1, 8))
    )


def test_a_k_hop_ring_links_routers_up_to_k_apart():
    apart = np.abs(np.subtract.outer(range(11), range(11)))
    apart = np.minimum(apart, 11 - apart)
    assert np.array_equal(link_counts(ns.KHopRing(routers=11, reach=3)), (apart > 0) & (apart <= 3))


def test_cubes_are_a_torus_that_is_optical_wherever_it_leaves_a_cube():
    cubes = ns.Cubes(grid=(2, 1, 3), cube=(2, 3, 4), optical_link=ns.Link(latency_cycles=9))
    assert np.array_equal(link_counts(cubes), link_counts(ns.Torus(shape=(4, 3, 12))))
    for pair, cycles in latencies(cubes).items():
        a, b = (np.array(np.unravel_index(x, (4, 3, 12), order="F")) for x in pair)
        inside = abs(a - b).sum() == 1 and np.array_equal(a // cubes.cube, b // cubes.cube)
        assert cycles == (1 if inside else 9)


def test_node_groups_are_the_leaves_pods_groups_cubes_and_domains():
    assert LEAF_SPINE.node_groups()[1].tolist() == [4, 5, 6, 7]
    assert CLOS.node_groups()[2].tolist() == list(range(16, 24))
    assert TIERS.node_groups()[:, 1].tolist() == [1, 5, 9, 13]
    cubes = ns.Cubes(grid=(2, 1, 1), cube=(2, 2, 2))
    assert cubes.node_groups()[1].tolist() == [2, 3, 6, 7, 10, 11, 14, 15]
    uplinks = link_counts(SPARSE)[SPARSE.build().node_router[SPARSE.node_groups()]]
    assert (uplinks == uplinks[:, :1]).all()
    assert len(np.unique(uplinks[:, 0], axis=0)) == 7


def test_leaves_take_a_rail_or_a_domain_each():
    first_leaf = 4 * 6
    by_rail = [f"domain {x}:accelerator 1" for x in range(4)]
    by_domain = [f"domain 1:accelerator {x}" for x in range(4)]
    assert neighbours(TIERS, first_leaf + 1)[:4] == by_rail
    assert neighbours(TIERS.replace(attach="domain"), first_leaf + 1)[:4] == by_domain


def test_each_tier_keeps_its_own_links_and_routers():
    tiers = ns.TwoTiers(
        domain=DOMAIN.replace(link=ns.Link(latency_cycles=2), router=ns.Router(buffer_flits=9)),
        domains=4,
        link=ns.Link(latency_cycles=3),
        scale_out=LEAF_SPINE.replace(link=ns.Link(latency_cycles=4)),
    )
    assert Counter(latencies(tiers).values()) == {2: 2 * 32, 3: 2 * 16, 4: 2 * 8}
    network = tiers.build()
    depths = [network.router_classes[x].settings.buffer_flits for x in network.router_class]
    assert depths == [9] * 24 + [4] * 6


def test_attach_warns_where_it_has_nothing_to_act_on():
    tiers = ns.TwoTiers(domain=DOMAIN, domains=2, attach="domain")
    (warning,) = ns.check(ns.Scenario(topology=tiers, traffic=ns.Uniform(load=0.1))).warnings
    assert warning.startswith("topology.attach has no effect")


@pytest.mark.parametrize(
    ("topology", "changes", "complaint"),
    [
        (DOMAIN, {"accelerators": 300, "parallel_links": 2}, "600 ports.*lower accelerators"),
        (DOMAIN, {"planes": 512}, "513 ports.*lower planes"),
        (LEAF_SPINE, {"oversubscription": 2}, "spines and oversubscription say the same"),
        (LEAF_SPINE, {"spines": None, "oversubscription": 3}, "1.33 switches.*give spines"),
        (LEAF_SPINE, {"nodes_per_leaf": 511}, "513 ports"),
        (CLOS, {"core_oversubscription": 3}, "core_oversubscription = 3.*give cores_per_spine"),
        (CLOS, {"spines_per_pod": 2}, "spines_per_pod and oversubscription"),
        (SPARSE, {"order": 4}, "order = 4, but it should be a prime"),
        (SPARSE, {"radix": 64}, "radix = 64, but order = 2 needs a multiple of 6"),
        (ns.KHopRing(routers=6), {"reach": 3}, "reach = 3, but a ring of 6 allows at most 2"),
        (ns.Cubes(grid=(1, 1, 1)), {"cube": (4, 1, 4)}, "cube"),
        (TIERS, {"domains": 5}, "16 places for nodes, but the domains have 20 links"),
        (TIERS, {"domains": 200, "scale_out": None}, "one switch takes 512 of the 800 links"),
        (TIERS, {"every": 5}, "every = 5, but a domain has 4 nodes"),
        (TIERS, {"scale_out": ns.Mesh(shape=(4, 4))}, "scale_out.kind = 'mesh'"),
        (TIERS, {"scale_out": LEAF_SPINE.replace(node_medium="optical")}, "node_medium has no"),
        (TIERS, {"domain": TIERS}, "domain.kind = 'two_tiers' cannot be part of another"),
        (TIERS, {"domain": ns.Torus(shape=(4,), one_way="up")}, "one-way torus"),
        (TIERS, {"domain": ns.Butterfly(arity=2, stages=2)}, "butterfly's one-way links"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(topology, changes, complaint):
    with pytest.raises(ns.InputError, match=complaint):
        topology.replace(**changes)
