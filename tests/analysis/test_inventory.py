"""Parts, diameters and costs against published systems, formulas and a plain search."""

import importlib
import json

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import nocsim as ns

NVL72 = ns.SwitchedDomain(accelerators=72, planes=18, link=ns.Link(gbytes_per_s=50))
DOMAIN = ns.SwitchedDomain(accelerators=4, planes=2)
LEAF_SPINE = ns.LeafSpine(leaves=4, nodes_per_leaf=4, spines=2)
FREE = ns.Prices(**dict.fromkeys(ns.Prices.model_fields, 0))


def scenario(topology, **more):
    return ns.Scenario(topology=topology, traffic=ns.Uniform(load=0.01), **more)


def test_an_nvl72_has_18_switches_and_130_terabytes_a_second():
    found = ns.inventory(scenario(NVL72, flit_bytes=900))
    assert (found.switches, found.links, found.copper_links) == (18, 72 * 18, 72 * 18)
    assert (found.switch_ports, found.transceivers, found.diameter) == (18 * 72, 0, 2)
    assert 2 * found.node_gbytes_per_s == pytest.approx(1800)
    assert 2 * found.node_gbytes_per_s * found.nodes == pytest.approx(130_000, rel=0.005)
    assert found.cost_per_node_per_gbytes_per_s == pytest.approx(found.cost / 72 / 900)


def test_a_tpu_pod_has_16_optical_links_on_each_face_of_64_cubes():
    link = ns.Link(gbytes_per_s=50)
    pod = ns.Cubes(grid=(4, 4, 4), link=link, node_link=ns.Link(gbytes_per_s=1000))
    found = ns.inventory(scenario(pod, flit_bytes=256))
    assert (found.nodes, found.switches, found.diameter) == (4096, 0, 3 * 8)
    assert found.transceivers == found.circuit_ports == 64 * 6 * 16
    assert found.circuit_ports == 48 * 128, "48 circuit switches, with 128 ports of each in use"
    assert found.copper_links == 64 * 3 * (3 * 4 * 4)
    assert found.node_gbytes_per_s == pytest.approx(300)


def test_a_sparse_tree_outreaches_two_tiers_with_half_the_optics_of_three():
    sparse = ns.inventory(ns.BalancedSparseTree(radix=64, order=3))
    two = ns.inventory(ns.LeafSpine(leaves=64, nodes_per_leaf=32))
    three = ns.inventory(ns.Clos(pods=13, leaves_per_pod=16, nodes_per_leaf=32))
    assert (sparse.nodes, two.nodes, three.nodes) == (6656, 2048, 6656)
    assert (sparse.switches, sparse.switch_ports) == (208 + 104, (208 + 104) * 64)
    assert (sparse.diameter, two.diameter, three.diameter) == (2, 2, 4)
    assert sparse.transceivers / three.transceivers == 1 / 2
    assert sparse.switch_ports / three.switch_ports == 3 / 5


@pytest.mark.parametrize(
    ("part", "count"),
    [
        ("switch", 6),
        ("switch_port", 16 + 2 * 8),
        ("on_die_link", 2 * 8),
        ("copper_link", 2 * 12),
        ("optical_link", 2 * 12 + 16 + 8),
        ("transceiver", 2 * (2 * 12 + 16 + 8)),
        ("circuit_port", 2 * 2 * 12),
    ],
)
def test_each_price_counts_once_for_each_such_part(part, count):
    cube = ns.Cubes(grid=(1, 1, 1), cube=(2, 2, 2))
    tiers = ns.TwoTiers(domain=cube, domains=2, scale_out=LEAF_SPINE)
    assert ns.inventory(tiers, FREE.replace(**{part: 2.5})).cost == 2.5 * count


def test_media_decide_how_links_are_priced():
    def links(topology):
        found = ns.inventory(topology)
        return found.on_die_links, found.copper_links, found.optical_links

    assert links(LEAF_SPINE) == (0, 16, 8)
    assert links(LEAF_SPINE.replace(medium="copper", node_medium="optical")) == (0, 8, 16)
    assert links(DOMAIN.replace(medium="optical")) == (0, 0, 8)
    assert links(ns.KHopRing(routers=5, medium="copper")) == (0, 10, 0)
    assert links(ns.TwoTiers(domain=DOMAIN, domains=2, medium="copper")) == (0, 16 + 8, 0)
    assert links(ns.Planes(plane=LEAF_SPINE, count=3)) == (0, 48, 24)
    assert links(ns.Package(die=ns.Mesh(shape=(2, 2)), grid=(2, 1))) == (10, 0, 0)


def test_a_scenario_brings_its_prices_and_node_ports_but_not_its_faults():
    own = scenario(
        LEAF_SPINE,
        prices=FREE.replace(copper_link=1),
        endpoint=ns.Endpoint(ports=2),
        faults=ns.Faults(routers=[0]),
    )
    assert ns.inventory(own).cost == 2 * 16
    assert ns.inventory(own, FREE.replace(switch=1)).cost == 6
    report = ns.check(own)
    assert json.loads(json.dumps(report.to_dict()))["inventory"]["cost_per_node"] == 2
    assert "32 in all, 2.00 a node" in str(report)


@pytest.mark.parametrize(
    "topology",
    [
        DOMAIN,
        ns.SwitchedDomain(accelerators=1),
        LEAF_SPINE,
        ns.Clos(pods=1, leaves_per_pod=2, nodes_per_leaf=2),
        ns.Clos(pods=3, leaves_per_pod=2, nodes_per_leaf=2),
        ns.BalancedSparseTree(radix=8, order=3),
        ns.KHopRing(routers=23, reach=3),
        ns.Cubes(grid=(3, 1, 1), cube=(2, 3, 2)),
        ns.TwoTiers(domain=DOMAIN, domains=4, every=2, scale_out=LEAF_SPINE),
        ns.TwoTiers(domain=ns.Mesh(shape=(3, 3)), domains=2, every=9),
        ns.Mesh(shape=(4, 3)),
        ns.Torus(shape=(5, 3), one_way="up"),
        ns.Package(die=ns.Mesh(shape=(4, 4)), grid=(2, 2), links_per_edge=1),
        ns.ConcentratedMesh(shape=(6, 6), express=True),
        ns.FatTree(arity=2, levels=3),
        ns.Dragonfly(routers_per_group=4, nodes_per_router=1, global_links=1),
    ],
    ids=lambda topology: topology.kind,
)
def test_the_diameter_is_that_of_a_search_from_every_node(topology):
    network, found = topology.build(), ns.inventory(topology)
    hops = shortest_path(network.matrix(), unweighted=True)
    assert found.diameter == hops[np.ix_(network.node_router, network.node_router)].max()
    assert not found.diameter_sampled


def test_a_sampled_diameter_says_so(monkeypatch):
    tiers = ns.TwoTiers(domain=ns.Mesh(shape=(3, 3)), domains=2, every=9)
    monkeypatch.setattr(importlib.import_module("nocsim.analysis.diameter"), "MOST_STEPS", 0)
    assert "12 hops or more, from a sample" in str(ns.inventory(tiers))


def test_bad_input_is_refused():
    with pytest.raises(ns.InputError, match="a str has no inventory"):
        ns.inventory("nvl72")
    with pytest.raises(ns.InputError, match="prices is a dict"):
        ns.inventory(DOMAIN, {"switch": 1})
    with pytest.raises(ns.InputError, match="transceiver"):
        ns.Prices(transceiver=-1)
