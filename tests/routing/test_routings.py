import pytest

import nocsim as ns


def run(topology, routing, traffic, vcs=4):
    router, length = ns.Router(vcs=vcs), ns.Run(warmup_cycles=500, measure_cycles=4000)
    return ns.run(
        ns.Scenario(topology=topology, routing=routing, traffic=traffic, router=router, run=length)
    )


@pytest.mark.parametrize(
    ("topology", "routing", "vcs", "message"),
    [
        (ns.Torus(shape=(4, 4)), ns.DimensionOrder(), 1, "vcs = 1, but .* on a torus needs 2"),
        (ns.Torus(shape=(4, 4)), ns.MinimalAdaptive(), 2, "vcs = 2, but .* needs 3"),
        (ns.Mesh(shape=(4, 4)), ns.XYYX(), 1, "vcs = 1, but .* needs 2"),
        (ns.Torus(shape=(4, 4)), ns.XYYX(), 4, "needs a mesh"),
        (ns.Mesh(shape=(4, 4)), ns.NearestCommonAncestor(), 4, "needs a fat tree"),
        (ns.FatTree(arity=2, levels=2), ns.DimensionOrder(), 4, "needs a mesh or a torus"),
    ],
)
def test_a_routing_that_does_not_fit_is_refused(topology, routing, vcs, message):
    with pytest.raises(ns.InputError, match=message):
        run(topology, routing, ns.Uniform(load=0.1), vcs)


@pytest.mark.parametrize(
    ("topology", "routing", "hops"),
    [
        (ns.Mesh(shape=(5, 3, 2)), ns.Auto(), (5 - 1 / 5 + 3 - 1 / 3 + 2 - 1 / 2) / 3),
        (ns.Mesh(shape=(6, 6)), ns.XYYX(), 2 * (6 - 1 / 6) / 3),
        (ns.Mesh(shape=(6, 6)), ns.MinimalAdaptive(), 2 * (6 - 1 / 6) / 3),
        (ns.Torus(shape=(6, 5)), ns.Auto(), 6 / 4 + (5 - 1 / 5) / 4),
        (ns.Torus(shape=(6, 5)), ns.MinimalAdaptive(), 6 / 4 + (5 - 1 / 5) / 4),
        (ns.FatTree(arity=3, levels=3), ns.Auto(), 2 * 6 / 27 + 4 * 18 / 27),
    ],
)
def test_routes_are_minimal(topology, routing, hops):
    assert run(topology, routing, ns.Uniform(load=0.2)).hops_mean == pytest.approx(hops, rel=0.02)


def test_adaptive_routing_carries_a_transpose_that_dimension_order_cannot():
    # Under XY seven sources of an 8×8 transpose share one link.
    mesh, transpose = ns.Mesh(shape=(8, 8)), ns.Transpose(load=0.22)
    assert run(mesh, ns.DimensionOrder(), transpose).status == "saturated"
    assert run(mesh, ns.MinimalAdaptive(), transpose).accepted_load == pytest.approx(0.22, rel=0.03)


@pytest.mark.filterwarnings("ignore:.*too shallow")
@pytest.mark.parametrize("flits", [1, 3, 9])
@pytest.mark.parametrize(
    ("topology", "routing", "vcs"),
    [
        (ns.Mesh(shape=(6, 6)), ns.MinimalAdaptive(), 2),
        (ns.Mesh(shape=(6, 6)), ns.XYYX(), 3),
        (ns.Torus(shape=(6, 7)), ns.MinimalAdaptive(), 3),
        (ns.Torus(shape=(8, 7)), ns.DimensionOrder(), 3),
        (ns.FatTree(arity=3, levels=3), ns.Auto(), 1),
    ],
)
def test_safe_routings_drain_after_overload(topology, routing, vcs, flits):
    result = run(topology, routing, ns.Uniform(load=1.0, packet_flits=flits), vcs)
    assert (result.status, result.flits.in_flight) == ("saturated", 0)


@pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")
def test_shortest_path_goes_round_a_slow_link():
    slow = ns.Edge(routers=(0, 2), link=ns.Link(latency_cycles=3))
    triangle = ns.Graph(edges=[(0, 1), (1, 2), slow])
    flow = ns.Flow(source=0, destination=2, load=0.1)
    assert run(triangle, ns.ShortestPath(), flow).hops_mean == 2
