"""Dead routers and links, and wafers that are built to bear them."""

import math

import numpy as np
import pytest

import nocsim as ns
from tests.support.short_runs import flow, lone_latency, run

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
MESH = ns.Mesh(shape=(4, 4))
WAFER = ns.Wafer(reticle=(2, 2), grid=(2, 2))


def latency(topology, source, destination, **faults):
    traffic = flow(0.01, 1, source, destination)
    return run(topology, traffic, faults=ns.Faults(**faults)).latency.p50


def test_with_one_link_cut_everything_is_delivered():
    result = run(MESH, ns.Uniform(load=0.2), faults=ns.Faults(links=[(6, 5)]))
    assert result.packets.delivered == result.packets.injected > 0
    assert result.accepted_load == pytest.approx(0.2, rel=0.05)
    links = result.tables.links
    assert not {(5, 6), (6, 5)} & set(zip(links.source, links.destination, strict=True))
    assert latency(MESH, 5, 6, links=[(6, 5)]) == lone_latency([1, 1, 1], flits=1)


def test_a_network_cut_in_two_is_refused_by_its_parts():
    package = ns.Package(die=ns.Mesh(shape=(2, 1)), grid=(2, 1))
    parts = r"2 parts.*\[die\(0,0\):\(0,0\), die\(0,0\):\(1,0\)\] and \[die\(1,0\):\(0,0\), "
    with pytest.raises(ns.InputError, match=parts):
        run(package, faults=ns.Faults(links=[(1, 2)]))


def test_dead_nodes_neither_send_nor_receive_nor_count():
    result = run(MESH, ns.Uniform(load=0.1), 20_000, faults=ns.Faults(routers=[0, 5, 15]))
    nodes = result.tables.nodes
    for flits in (nodes.window_sent, nodes.window_received, result.tables.routers.flits):
        assert np.flatnonzero(flits == 0).tolist() == [0, 5, 15]
    assert result.senders == 13
    assert result.accepted_load == pytest.approx(0.1, rel=0.04)


def test_the_partner_of_a_dead_node_is_silent():
    result = run(MESH, ns.BitComplement(load=0.1), faults=ns.Faults(routers=[0]))
    assert np.flatnonzero(result.tables.nodes.window_sent == 0).tolist() == [0, 15]


@pytest.mark.parametrize(
    ("topology", "faults", "message"),
    [
        (MESH, {"routers": [16]}, r"routers\[0\] = 16, but the routers are 0 to 15"),
        (MESH, {"links": [(0, 1), (0, 5)]}, r"links\[1\] = \[0, 5\], but no link"),
        (MESH, {"routers": range(16)}, "no node alive"),
        (MESH, {"routers": [1]}, "destination = 1, but that node's router is dead"),
        (ns.Torus(shape=(4,), one_way="up"), {"routers": [3]}, "one-way torus"),
        (WAFER.replace(spare_rows=1), {"routers": [2, 6]}, "column 2 has 2 routers"),
    ],
)
def test_faults_that_cannot_be_borne_are_refused(topology, faults, message):
    with pytest.raises(ns.InputError, match=message):
        run(topology, flow(0.1), faults=ns.Faults(**faults))


def test_a_routing_that_needs_the_whole_mesh_refuses_faults():
    with pytest.raises(ns.InputError, match=r"nothing missing.*use 'auto'"):
        run(MESH, routing=ns.DimensionOrder(), faults=ns.Faults(routers=[5]))


def test_random_faults_follow_their_own_seed_or_else_the_scenarios():
    def dead(scenario_seed, seed=None):
        faults = ns.Faults(router_fraction=0.02, seed=seed)
        return np.flatnonzero(~faults.apply(ns.Mesh(shape=(20, 20)), scenario_seed).alive).tolist()

    assert len(dead(1)) == 8
    assert dead(1) != dead(2)
    assert dead(1, seed=7) == dead(2, seed=7)


def test_a_wafer_is_one_mesh_with_slower_stitches():
    wafer = ns.Wafer(reticle=(3, 2), grid=(2, 2), stitch_link=ns.Link(latency_cycles=4))
    assert (wafer.build().matrix() != ns.Mesh(shape=(6, 4)).build().matrix()).nnz == 0
    assert wafer.router_name(6 * 3 + 4) == "reticle(1,1):(1,1)"
    assert latency(wafer, 0, 23) == lone_latency([1, 1, 4, 1, 1, 1, 4, 1], flits=1)


def test_spare_rows_present_a_whole_mesh():
    faults, traffic = ns.Faults(routers=[1, 6, 16], links=[(3, 7)]), ns.Uniform(load=0.3)
    repaired = run(WAFER.replace(spare_rows=1), traffic, faults=faults)
    assert repaired.digest == run(WAFER, traffic).digest


def test_a_link_that_bypasses_a_dead_router_is_longer():
    """Column 1 has lost row 1, so from there up it lies a row above its neighbours."""
    wafer = WAFER.replace(spare_rows=1, bypass_cycles=3)
    assert latency(wafer, 1, 13, routers=[5]) == lone_latency([4, 1, 1], flits=1)
    assert latency(wafer, 8, 11, routers=[5]) == lone_latency([4, 4, 1], flits=1)
    assert latency(wafer, 0, 3, routers=[5]) == lone_latency([1, 1, 1], flits=1)


def test_a_bypass_needs_spare_rows():
    with pytest.raises(ns.InputError, match="only with spare_rows"):
        WAFER.replace(bypass_cycles=1)


def test_routers_and_links_live_with_the_odds_of_the_poisson_model():
    wafer = ns.Wafer(reticle=(20, 20), grid=(10, 10))
    model = ns.YieldModel(defects_per_cm2=0.5, router_mm2=10, link_mm2=4)
    left = ns.Faults(yield_model=model).apply(wafer, 1)
    router, link = math.exp(-0.5 * 0.1), math.exp(-0.5 * 0.04)
    assert left.alive.mean() == pytest.approx(router, abs=0.004)
    assert len(left.edges) / (2 * 200 * 199) == pytest.approx(router**2 * link, abs=0.007)


def test_clustered_defects_spare_whole_reticles_as_the_negative_binomial_model_says():
    wafer = ns.Wafer(reticle=(5, 5), grid=(60, 60))
    model = ns.YieldModel(defects_per_cm2=1, router_mm2=4, clustering=2)
    left = ns.Faults(yield_model=model).apply(wafer, 1)
    perfect = np.bincount(left.die, ~left.alive) == 0
    assert perfect.mean() == pytest.approx((1 + 25 * 0.04 / 2) ** -2, abs=0.025)
