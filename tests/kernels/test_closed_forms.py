"""Latency and throughput, to the cycle.

R, V, S and X are a router's routing, VC allocation, switch allocation and traversal cycles, and C
its credit cycles. L and E are the latencies of a link between routers and of a node's link. A
packet of P flits visits H routers.
"""

import math
from fractions import Fraction
from itertools import product

import pytest

import nocsim as ns
from tests.support.probe import drain, simulator

DEEP = 200


def router(r=1, v=1, s=1, x=1, c=0, **settings):
    return ns.Router(
        routing_cycles=r,
        vc_allocation_cycles=v,
        switch_allocation_cycles=s,
        traversal_cycles=x,
        credit_cycles=c,
        **{"buffer_flits": DEEP} | settings,
    )


def saturated_flow(topology, settings, flits, destination=1, **rest):
    """Node 0 creates a packet in every cycle."""
    flow = ns.Flow(source=0, destination=destination, load=flits, packet_flits=flits)
    run = ns.Run(warmup_cycles=0)
    return simulator(ns.Scenario(topology=topology, router=settings, traffic=flow, run=run, **rest))


def lone_packet(*arguments, **keywords):
    """Its latency and hops."""
    sim = saturated_flow(*arguments, **keywords)
    sim.advance(1)
    drain(sim)
    assert sim.tally("packets_delivered").tolist() == [1]
    assert sim.tally("latency_max") == sim.tally("network_latency_max")
    return sim.tally("latency_max")[0], sim.tally("hops")[0]


def flits_delivered(sim, cycles, after=1000):
    sim.advance(after)
    before = sim.tally("flits_delivered").sum()
    sim.advance(cycles)
    return sim.tally("flits_delivered").sum() - before


def pair(link=None, injection=None, ejection=None):
    """Two routers in a row, with a node each."""
    node_links = {0: injection or ns.Link(), 1: ejection or ns.Link()}
    return ns.Graph(edges=[ns.Edge(routers=(0, 1), link=link)], node_links=node_links)


ON_A_PAIR = {"routing": ns.ShortestPath()}


@pytest.mark.parametrize(("v", "s"), list(product(range(4), repeat=2)))
def test_zero_load_latency(v, s):
    h, latency, e = 4, 3, 2
    mesh = ns.Mesh(
        shape=(3, 2), link=ns.Link(latency_cycles=latency), node_link=ns.Link(latency_cycles=e)
    )
    for r, x, p in product([0, 1, 3], [0, 1, 3], [1, 5]):
        expected = h * (r + v + s + x) + (h - 1) * latency + 2 * e + 1 + (p - 1) * max(s, 1)
        assert lone_packet(mesh, router(r, v, s, x), p, destination=5) == (expected, h - 1)


@pytest.mark.parametrize(("v", "s"), list(product(range(1, 4), repeat=2)))
def test_speculation_overlaps_the_two_allocations(v, s):
    h = 4
    for r, p in product([0, 2], [1, 5]):
        expected = h * (r + max(v, s) + 1) + (h - 1) + 3 + (p - 1) * s
        settings = router(r, v, s, speculative=True)
        assert lone_packet(ns.Mesh(shape=(h,)), settings, p, destination=3) == (expected, h - 1)


def test_the_slowest_stages():
    settings = router(r=127, v=127, s=127, x=100_000)
    expected = 2 * (3 * 127 + 100_000) + 1 + 3 + 3 * 127
    assert lone_packet(ns.Mesh(shape=(2,)), settings, flits=4) == (expected, 1)


@pytest.mark.parametrize(
    ("topology", "routing", "destination", "h"),
    [
        (ns.Mesh(shape=(4, 4)), "auto", 0, 1),
        (ns.Mesh(shape=(8, 8)), "auto", 63, 15),
        (ns.Mesh(shape=(3, 3, 3)), "xy_yx", 26, 7),
        (ns.Mesh(shape=(5, 3)), "minimal_adaptive", 14, 7),
        (ns.Torus(shape=(8, 8)), "auto", 63, 3),
        (ns.Torus(shape=(8, 8)), "minimal_adaptive", 36, 9),
        (ns.Torus(shape=(7,)), "shortest_path", 4, 4),
        (ns.FatTree(arity=4, levels=3), "auto", 3, 1),
        (ns.FatTree(arity=4, levels=3), "auto", 15, 3),
        (ns.FatTree(arity=4, levels=3), "auto", 16, 5),
        (ns.FatTree(arity=512, levels=1), "auto", 511, 1),
    ],
)
def test_every_routing_takes_a_shortest_way(topology, routing, destination, h):
    measured = lone_packet(topology, router(), 4, destination, routing={"kind": routing})
    assert measured == (4 * h + (h - 1) + 3 + 3, h - 1)


@pytest.mark.parametrize("latency", [1, 27, 28, 29, 30, 31, 32, 100_000])
def test_a_link_adds_its_latency_by_mailbox_or_by_lane(latency):
    mesh = ns.Mesh(shape=(2,), link=ns.Link(latency_cycles=latency))
    assert lone_packet(mesh, router(), flits=4) == (2 * 4 + latency + 3 + 3, 1)


@pytest.mark.parametrize(
    ("latency", "x", "c", "depth"),
    [(1, 1, 0, 1), (1, 1, 0, 4), (1, 1, 0, 5), (1, 1, 0, 6), (3, 0, 2, 4), (40, 3, 5, 17)],
)
class TestOneVCCarriesItsDepthInARoundTrip:
    def check(self, topology, x, c, depth, round_trip):
        sim = saturated_flow(topology, router(x=x, c=c, vcs=1), flits=60_000, **ON_A_PAIR)
        assert flits_delivered(sim, 20 * round_trip) == 20 * min(depth, round_trip)

    def test_between_routers(self, latency, x, c, depth):
        link = ns.Link(latency_cycles=latency, buffer_flits=depth)
        self.check(pair(link=link), x, c, depth, round_trip=2 * latency + x + 2 + c)

    def test_at_injection(self, latency, x, c, depth):
        link = ns.Link(latency_cycles=latency, buffer_flits=depth)
        self.check(pair(injection=link), x, c, depth, round_trip=2 * latency + 2)

    def test_at_ejection(self, latency, x, c, depth):
        link = ns.Link(latency_cycles=latency, buffer_flits=depth)
        self.check(pair(ejection=link), x, c, depth, round_trip=2 * latency + x + 2 + c)


def test_a_round_trip_of_a_link_of_100_000_cycles():
    topology = pair(link=ns.Link(latency_cycles=100_000, buffer_flits=100))
    sim = saturated_flow(topology, router(vcs=1), flits=60_000, **ON_A_PAIR)
    assert flits_delivered(sim, 2 * 200_003, after=200_000) == 2 * 100


def test_credits_take_as_long_as_the_flits_that_they_are_for():
    there, back = ns.Link(latency_cycles=7, buffer_flits=2), ns.Link(latency_cycles=50)
    topology = ns.Graph(edges=[ns.Edge(routers=(0, 1), link=there, reverse_link=back)])
    sim = saturated_flow(topology, router(vcs=1), flits=60_000, **ON_A_PAIR)
    assert flits_delivered(sim, 20 * (2 * 7 + 3)) == 20 * 2


@pytest.mark.parametrize(("p", "r", "v"), list(product([1, 4], [0, 1, 3], [0, 1, 2])))
def test_one_vc_passes_a_packet_every_p_plus_r_plus_v_cycles(p, r, v):
    sim = saturated_flow(ns.Mesh(shape=(2,)), router(r, v, vcs=1), p)
    assert flits_delivered(sim, 50 * (p + r + v)) == 50 * p


@pytest.mark.parametrize(("p", "r"), list(product([1, 4], [0, 1, 3])))
def test_with_speculation_it_takes_p_plus_r(p, r):
    sim = saturated_flow(ns.Mesh(shape=(2,)), router(r, vcs=1, speculative=True), p)
    assert flits_delivered(sim, 50 * (p + r)) == 50 * p


@pytest.mark.parametrize("s", [2, 3])
def test_one_vc_sends_a_flit_every_s_cycles(s):
    sim = saturated_flow(ns.Mesh(shape=(2,)), router(s=s), flits=60_000)
    assert flits_delivered(sim, 100 * s) == 100


@pytest.mark.parametrize(
    "b", [Fraction(b) for b in ("1/2", "1/3", "3/10", "3/4", "1/100")], ids=str
)
class TestANarrowLink:
    def test_takes_p_minus_1_over_b_cycles_for_a_packet(self, b):
        topology = pair(ejection=ns.Link(flits_per_cycle=float(b)))
        for p in (1, 2, 4, 7, 16):
            expected = 2 * 4 + 1 + 3 + math.floor((p - 1) / b)
            assert lone_packet(topology, router(), p, **ON_A_PAIR) == (expected, 1)

    def test_loses_less_where_the_tail_can_catch_up(self, b):
        """It gains R + V cycles on the head in each router after the link."""
        edges = [ns.Edge(routers=(0, 1), link=ns.Link(flits_per_cycle=float(b))), (1, 2), (2, 3)]
        for p, after in product((1, 2, 4, 16), (1, 3)):
            tail_lag = max(p - 1, math.floor((p - 1) / b) - 2 * after)
            measured = lone_packet(ns.Graph(edges=edges), router(), p, after, **ON_A_PAIR)
            assert measured == ((after + 1) * 4 + after + 3 + tail_lag, after)

    def test_carries_b_flits_a_cycle(self, b):
        mesh = ns.Mesh(shape=(2,), link=ns.Link(flits_per_cycle=float(b)))
        sim = saturated_flow(mesh, router(), flits=4)
        sim.advance(1000)
        before = sim.flits_sent()[0]
        sim.advance(1200)
        assert sim.flits_sent()[0] - before == 1200 * b


@pytest.mark.parametrize("b", [1.5, 2, 3, 64])
def test_a_wide_path_carries_b_flits_a_cycle_of_one_packet(b):
    wide = ns.Link(flits_per_cycle=b, buffer_flits=1000)
    sim = saturated_flow(ns.Mesh(shape=(2,), link=wide, node_link=wide), router(), flits=60_000)
    assert flits_delivered(sim, 200, after=100) == 200 * b


def test_a_link_two_flits_wide_carries_two_whole_flows():
    dumbbell = ns.Graph(edges=[(0, 1)], nodes=[0, 0, 1, 1], link=ns.Link(flits_per_cycle=2))
    flows = [ns.Flow(source=n, destination=n + 2, load=4, packet_flits=4) for n in (0, 1)]
    scenario = ns.Scenario(topology=dumbbell, router=router(), traffic=flows, **ON_A_PAIR)
    assert flits_delivered(simulator(scenario), 1000) == 2000
    narrow = scenario.replace(topology=dumbbell.replace(link=ns.Link()))
    assert flits_delivered(simulator(narrow), 1000) == 1000
