"""Routes and runs on fabrics: short, safe, spread over their paths, and kept to their domain."""

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import nocsim as ns

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

DOMAIN = ns.SwitchedDomain(accelerators=4, planes=2)
LEAF_SPINE = ns.LeafSpine(leaves=4, nodes_per_leaf=4, spines=2)
PACKAGE = ns.Package(die=ns.Mesh(shape=(2, 2)), grid=(2, 1))
TIERED = {
    "switched domain": DOMAIN,
    "leaf-spine": LEAF_SPINE.replace(parallel_links=2),
    "clos": ns.Clos(pods=3, leaves_per_pod=2, nodes_per_leaf=4, oversubscription=2),
    "sparse tree": ns.BalancedSparseTree(radix=6, order=2),
}
TWO_TIERS = {
    "rails": ns.TwoTiers(domain=DOMAIN, domains=4, scale_out=LEAF_SPINE),
    "one switch": ns.TwoTiers(domain=DOMAIN.replace(planes=1), domains=4),
    "sparse": ns.TwoTiers(
        domain=DOMAIN.replace(planes=1), domains=3, scale_out=TIERED["sparse tree"]
    ),
    "few rails": ns.TwoTiers(domain=DOMAIN, domains=3, every=2),
    "one plane": ns.TwoTiers(domain=DOMAIN.replace(planes=1), domains=3, every=2),
    "packages": ns.TwoTiers(domain=PACKAGE, domains=3, every=2, scale_out=LEAF_SPINE),
    "rings": ns.TwoTiers(domain=ns.KHopRing(routers=7), domains=2),
    "leaf-spines": ns.TwoTiers(domain=LEAF_SPINE, domains=2, every=2, scale_out=TIERED["clos"]),
}
DIRECT = {
    "ring": ns.KHopRing(routers=12, nodes_per_router=2),
    "cubes": ns.Cubes(grid=(2, 1, 1), cube=(2, 2, 3)),
}
ALL = TIERED | TWO_TIERS | DIRECT
ROUTINGS = pytest.mark.parametrize(
    "routing", [ns.Auto(), ns.MinimalAdaptive()], ids=lambda routing: routing.kind
)


def each(topologies):
    return pytest.mark.parametrize("topology", topologies.values(), ids=topologies)


def run(topology, traffic, **more):
    return ns.run(ns.Scenario(topology=topology, traffic=traffic, **more), progress=False)


def one_at_a_time(source, destination):
    cycle = 100 * np.arange(len(source))
    flits = np.ones_like(cycle)
    graph = ns.MessageGraph(source=source, destination=destination, flits=flits, cycle=cycle)
    return ns.Messages(graph=graph)


def all_pairs(nodes):
    return np.repeat(nodes, len(nodes)), np.tile(nodes, len(nodes))


def carriers(result):
    """The names of the routers that any flit went through."""
    used = np.flatnonzero(result.tables.routers.flits)
    return [result.scenario.topology.router_name(router) for router in used]


@ROUTINGS
@each(TIERED)
def test_lone_packets_take_the_shortest_way(topology, routing):
    network = topology.build()
    source, destination = all_pairs(np.arange(network.nodes))
    hops = shortest_path(network.matrix(), unweighted=True)
    expected = hops[network.node_router[source], network.node_router[destination]].mean()
    result = run(topology, one_at_a_time(source, destination), routing=routing)
    assert result.hops_mean == pytest.approx(expected)


@ROUTINGS
@pytest.mark.parametrize("faults", [0, 0.15], ids=["whole", "faulty"])
@each(TIERED | TWO_TIERS)
def test_a_flood_through_shallow_buffers_all_arrives(topology, faults, routing):
    flood(topology, faults, routing=routing, router=ns.Router(vcs=2, buffer_flits=2))


@pytest.mark.parametrize("faults", [0, 0.15], ids=["whole", "faulty"])
@pytest.mark.parametrize(
    "router", [ns.Router(vcs=1), ns.Router(queueing="output")], ids=["one vc", "output queues"]
)
@each(ALL)
def test_a_flood_all_arrives_with_other_routers(topology, faults, router):
    flood(topology, faults, router=router)


def flood(topology, faults, **more):
    faults = ns.Faults(link_fraction=faults, router_fraction=faults / 3)
    result = run(topology, ns.Uniform(load=1, stop_cycle=300), faults=faults, **more)
    assert ns.check(result.scenario).deadlock_free
    assert result.status == "completed"
    assert result.flits.injected == result.flits.delivered > 200 * result.senders


@ROUTINGS
@each(TWO_TIERS)
def test_a_domain_keeps_its_own_traffic_off_the_scale_out_network(topology, routing):
    traffic = ns.Collective(
        operation="all_to_all",
        algorithm="direct",
        bytes=2**14,
        placement=topology.node_groups()[1].tolist(),
    )
    used = carriers(run(topology, traffic, routing=routing))
    assert used
    assert all(name.startswith("domain 1:") and "adapter" not in name for name in used)


@ROUTINGS
@each(TWO_TIERS)
def test_a_blocked_packet_does_not_escape_from_its_domain(topology, routing):
    slow = topology.domain.replace(link=ns.Link(flits_per_cycle=0.25))
    topology = topology.replace(domain=slow)
    for domain, (target, *senders) in enumerate(topology.node_groups()):
        count = len(senders)
        graph = ns.MessageGraph(source=senders, destination=[target] * count, flits=[160] * count)
        incast = ns.Messages(graph=graph, packet_flits=16)
        used = carriers(run(topology, incast, routing=routing, router=ns.Router(vcs=2)))
        assert {name.partition(":")[0] for name in used} == {f"domain {domain}"}


def test_a_rail_needs_one_leaf_and_no_plane():
    tiers = TWO_TIERS["rails"]
    result = run(tiers, one_at_a_time(*all_pairs(tiers.node_groups()[:, 2])))
    assert carriers(result) == [*(f"domain {x}:accelerator 2" for x in range(4)), "leaf 2"]


def test_packets_spread_evenly_over_the_spines():
    fabric = ns.LeafSpine(leaves=2, nodes_per_leaf=4)
    result = run(fabric, ns.Flow(source=0, destination=7, load=0.5, packet_flits=1))
    flits = result.tables.routers.flits[2:]
    assert flits / flits.sum() == pytest.approx([1 / 4] * 4, abs=0.025)


def test_a_dead_spine_leaves_its_share_to_the_others():
    scenario = ns.Scenario(
        topology=ns.LeafSpine(leaves=4, nodes_per_leaf=8, spines=4), traffic=ns.Uniform(load=0.1)
    )
    leaving = 8 * 3 / 4
    assert ns.check(scenario).throughput_bound == pytest.approx(4 / leaving)
    faulty = ns.check(scenario.replace(faults=ns.Faults(routers=[5])))
    assert faulty.throughput_bound == pytest.approx(3 / leaving)
    assert not faulty.warnings


def test_faults_that_spoil_the_tiers_are_routed_round_with_a_warning():
    faults = ns.Faults(links=[(0, 4), (1, 5)])  # leaves 0 and 1 have no spine in common
    scenario = ns.Scenario(topology=LEAF_SPINE, traffic=one_at_a_time([0], [4]), faults=faults)
    assert "does not follow the tiers" in ns.check(scenario).warnings[0]
    assert ns.run(scenario, progress=False).hops_mean == 4


def test_adaptive_routing_needs_a_vc_beside_its_escape():
    with pytest.raises(ns.InputError, match=r"router\.vcs = 1.*leaf_spine needs 2"):
        run(LEAF_SPINE, ns.Uniform(load=0.1), routing=ns.MinimalAdaptive(), router=ns.Router(vcs=1))


@each(ALL)
def test_a_result_is_saved_and_plotted(topology, tmp_path):
    result = run(topology, ns.Uniform(load=0.1, stop_cycle=200), prices=ns.Prices(switch=7))
    result.save(tmp_path / "run.h5")
    loaded = ns.load(tmp_path / "run.h5")
    assert (loaded.digest, loaded.scenario.to_dict()) == (result.digest, result.scenario.to_dict())
    assert loaded.plot().axes
