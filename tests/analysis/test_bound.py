"""No run beats `check`'s bound, and the bound knows what nodes cost."""

import pytest

import nocsim as ns
from nocsim.experiments.sweeps.grid import at_load
from nocsim.plan import plan
from tests.support.message_runs import quietly
from tests.support.mixed_scenarios import LEAST_NODES, Draw, mixed_scenario
from tests.support.sampling import sampled
from tests.support.short_runs import flow, scenario

PAIR, MESH = ns.Mesh(shape=(2,)), ns.Mesh(shape=(4, 4))
SHAPER = ns.Shaper(flits_per_cycle=0.15)
STACKS = [6, 11, 12, 17]


def reads(request_flits=1, **reply):
    requests = flow(0.01, request_flits).replace(name="reads")
    return [requests, ns.Reply(to="reads", when_full="queue", outstanding=256, **reply)]


def accepted_at(base, load):
    return quietly(at_load(base, plan(base).load, load))


def test_slow_memories_set_the_bound():
    """Four stacks give a flit a cycle, requests add half as much, and there are 24 nodes."""
    slow = [ns.Memory(nodes=STACKS, gbytes_per_s=8, latency_ns=80)]
    found = ns.check(ns.example("hbm").replace(memory=slow))
    assert found.throughput_bound == 1.5 / 24
    assert found.bottleneck in [f"the memory at node {node}" for node in STACKS]


MEMORY = {"memory": ns.Memory(nodes=[1], flits_per_cycle=0.2)}
NODES = {
    "reads": ({"traffic": reads(1, packet_flits=4), **MEMORY}, 0.05 * 5 / 2, "memory at node 1"),
    "writes": ({"traffic": reads(8, packet_flits=1), **MEMORY}, 0.025 * 9 / 2, "memory at node 1"),
    "sending": (
        {"traffic": reads(packet_flits=1), "endpoint": ns.Endpoint(engines=2, send_cycles=40)},
        2 / 40,
        "sending engines",
    ),
    "receiving": (
        {"traffic": reads(packet_flits=1), "endpoint": ns.Endpoint(engines=3, receive_cycles=30)},
        3 / 30,
        "receiving engines",
    ),
    "stride": ({"traffic": flow(0.1).replace(pacing=ns.Stride(cycles=5))}, 1 / 5, "stride"),
    **{
        f"shaper at {place}": (
            {
                "traffic": flow(0.1).replace(shaper=SHAPER),
                "scheduler": ns.Pifo(rank="token_bucket", at=[place]),
            },
            0.15,
            "shaper",
        )
        for place in ("sources", "routers")
    },
    "planes share a memory": (
        {"topology": ns.Planes(plane=PAIR, count=2), "traffic": reads(packet_flits=4), **MEMORY},
        0.05 * 5 / 2,
        "memory",
    ),
    "a class keeps to a plane": (
        {"topology": ns.Planes(plane=PAIR, count=2), "traffic": flow(0.1).replace(port=1)},
        1,
        "->",
    ),
}


@pytest.mark.parametrize(("keys", "bound", "place"), NODES.values(), ids=NODES)
def test_a_node_bounds_the_load_and_a_run_gets_there(keys, bound, place):
    base = scenario(**{"topology": PAIR} | keys, cycles=40_000)
    found = ns.check(base)
    assert found.throughput_bound == pytest.approx(bound)
    assert place in found.bottleneck
    assert accepted_at(base, 0.85 * bound).status != "saturated"
    assert accepted_at(base, 1.2 * bound).status == "saturated"


def test_classes_that_take_turns_do_not_add_up():
    first, second = flow(0.8).replace(stop_cycle=3000), flow(0.8).replace(start_cycle=3000)
    turns = ns.Scenario(topology=PAIR, traffic=[first, second.replace(stop_cycle=6000)])
    assert ns.check(turns).throughput_bound == 2
    assert quietly(turns).completion_cycles < 6100


def test_a_pair_that_is_on_for_a_quarter_of_the_time_counts_a_quarter():
    on = {"load": 0.4, "on_cycle": 0, "off_cycle": 26, "period_cycles": 100}
    matrix = ns.Matrix(pairs=[{"source": 0, "destination": 1, **on}])
    assert ns.check(scenario(PAIR, matrix)).throughput_bound == pytest.approx(4)


def test_a_multicast_leaves_its_source_once():
    """Each of 15 targets takes a flit a cycle."""
    cast = ns.Scenario(topology=MESH, traffic=ns.Multicast(source=0, bytes=32_000))
    assert 10 < quietly(cast).accepted_load <= ns.check(cast).throughput_bound == 15


def test_feedback_counts_as_it_does_in_a_run():
    """Fifteen sources share a link, and each packet of four flits is acknowledged by one."""
    paced = ns.Scenario(topology=MESH, traffic=ns.Incast(bytes=3200, pacing=ns.Window(flits=8)))
    bound = ns.check(paced).throughput_bound
    assert bound == pytest.approx(1.25 / 15)
    assert 0.7 * bound < quietly(paced).accepted_load <= bound


def test_a_flow_that_is_hashed_to_the_wide_path_keeps_within_the_bound():
    narrow = ns.Link(flits_per_cycle=0.1)
    edges = [(0, 2), (1, 2), ns.Edge(routers=(0, 3), link=narrow), (1, 3)]
    hashed = scenario(
        ns.Graph(edges=edges, nodes=[0, 1]), flow(0.6), routing=ns.UpDown(paths="ecmp")
    )
    runs = [hashed.replace(seed=seed) for seed in range(4)]
    assert 0.5 < max(quietly(x).accepted_load for x in runs) <= ns.check(hashed).throughput_bound


def first_possible(make, seed):
    for attempt in range(1000 * seed, 1000 * seed + 1000):
        try:
            return (drawn := make(attempt)), ns.check(drawn)
        except ns.InputError:
            continue
    raise AssertionError("no scenario could be drawn")


def endless(seed):
    """A network of mixed features, under random traffic that may be answered, paced or shaped."""
    draw, network = Draw(seed + 0.5), mixed_scenario(seed)
    ends = draw.sample(range(LEAST_NODES), 2)
    patterns = [{"kind": x} for x in ("uniform", "uniform", "tornado", "random_permutation")]
    patterns += [{"kind": "hotspot", "destinations": ends, "weights": [3, 1]}]
    patterns += [{"kind": "flow", "source": ends[0], "destination": ends[1]}]
    traffic = [
        draw.choice(patterns)
        | {"name": name, "load": draw.pick(0.01, 0.03), "packet_flits": draw.pick(2, 4, 4)}
        | draw.seldom(0.3, {"pacing": {"kind": "stride", "cycles": 4}}, {"port": 0})
        for name in ("first", "second")[: draw.pick(1, 1, 2)]
    ]
    keys = {}
    if draw.random() < 0.4:
        traffic.append(ns.Reply(to="first", packet_flits=draw.pick(1, 4), when_full="queue"))
        keys = draw.seldom(0.6, {"memory": ns.Memory(nodes=ends[1:], flits_per_cycle=0.15)})
    elif draw.random() < 0.3:
        traffic[0]["shaper"] = SHAPER
        keys = {"scheduler": ns.Pifo(rank="token_bucket", at=draw.pick(["sources"], ["routers"]))}
    endpoint = network.endpoint.replace(receive_cycles=draw.pick(0, 0, 12))
    return network.replace(traffic=traffic, endpoint=endpoint, **keys)


@pytest.mark.parametrize("seed", sampled(range(80)))
def test_no_run_carries_a_load_over_the_bound(seed):
    """The sum of what is accepted may exceed it, since sources that avoid the bottleneck keep their
    load. So the test is that queues grow, if only those of a few sources."""

    def overloaded(attempt):
        drawn = endless(attempt)
        return at_load(drawn, plan(drawn).load, 1.2 * ns.check(drawn).throughput_bound)

    drawn, found = first_possible(overloaded, seed)
    load = found.throughput_bound
    run = ns.Run(warmup_cycles=1000, measure_cycles=int(6000 / min(load, 1)))
    result = quietly(drawn.replace(run=run))
    assert result.status == "saturated" or "latency drifts by +" in result.reason


@pytest.mark.parametrize("seed", sampled(range(80)))
def test_no_workload_ends_sooner_than_the_bound_allows(seed):
    def finite(attempt):
        drawn = mixed_scenario(attempt)
        return drawn.replace(traffic=drawn.traffic[:1])

    drawn, found = first_possible(finite, seed)
    result = quietly(drawn)
    arrived = result.messages.flits[result.messages.done >= 0].sum()
    assert arrived / result.senders / result.cycles <= found.throughput_bound
    assert (
        result.tables.classes.packets_resent.any() or result.accepted_load <= found.throughput_bound
    )
