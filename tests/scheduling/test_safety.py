"""No scheduler loses a packet, deadlocks a safe routing, or depends on the threads."""

import random

import pytest

import nocsim as ns
from tests.support.random_scenarios import random_faulty_scenario, random_scenario
from tests.support.sampling import sampled

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

RANKS = ["fifo", "priority", "oldest_first", "stfq", "srpt", "edf", "lstf", "token_bucket"]
TENANTS = [ns.Tenant(name="a", weight=5), ns.Tenant(name="b", rank="priority")]
EXACT = {rank: ns.Pifo(rank=rank) for rank in RANKS} | {
    "tenants": ns.Pifo(rank="stfq", tenants=TENANTS),
    "round_robin": ns.RoundRobin(),
}
APPROXIMATE = {
    "sp_pifo": ns.SpPifo(rank="stfq"),
    "spread_pifo": ns.SpreadPifo(rank="srpt"),
    "interleaved_pifo": ns.InterleavedPifo(rank="edf", max_rank=9, ranges=3, update_packets=20),
}
NETWORKS = {
    "mesh": (ns.Mesh(shape=(4, 4)), ns.DimensionOrder(), 1),
    "torus": (ns.Torus(shape=(6, 3)), ns.DimensionOrder(), 2),
    "adaptive mesh": (ns.Mesh(shape=(4, 4)), ns.MinimalAdaptive(), 2),
    "adaptive torus": (ns.Torus(shape=(5, 4)), ns.MinimalAdaptive(), 3),
}
"""With the fewest VCs that are safe."""
FOR_EVERY_RANK = {
    "deadline_cycles": 60,
    "shaper": ns.Shaper(flits_per_cycle=0.3, burst_flits=4),
    "tenant": "a",
}


def overloaded(network, scheduler, queueing, reserved):
    topology, routing, vcs = NETWORKS[network]
    slots = 2 if queueing == "output" else None
    return ns.Scenario(
        topology=topology,
        routing=routing,
        router=ns.Router(
            vcs=vcs * (1 + reserved), buffer_flits=2, queueing=queueing, queue_packets=slots
        ),
        scheduler=scheduler,
        traffic=[
            ns.Uniform(load=0.6, packet_flits=7, weight=9, priority=1, **FOR_EVERY_RANK),
            ns.Tornado(load=0.6, packet_flits=1, tenant="b", reserved_vcs=vcs * reserved),
            ns.Uniform(load=0.6, packet_flits=2, tenant="b", priority=2),
        ],
        run=ns.Run(warmup_cycles=0, measure_cycles=400),
    )


def assert_drains(scenario):
    result = ns.run(scenario, threads=1)
    assert result.status != "deadlocked"
    assert result.packets.in_flight == result.flits.in_flight == 0
    return result


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(
    ("policy", "queueing"),
    [*((name, "input") for name in EXACT), *((name, "output") for name in EXACT | APPROXIMATE)],
)
def test_an_overloaded_network_drains(network, policy, queueing):
    for reserved in (False, True):
        scenario = overloaded(network, (EXACT | APPROXIMATE)[policy], queueing, reserved)
        assert assert_drains(scenario).status == "saturated"


def of_either_kind(router, rng):
    if rng.random() < 0.5:
        return router
    plain = dict.fromkeys(("vc_allocator", "switch_allocator"), "separable_input_first")
    slots = rng.choice([1, 2, 16])
    return router.replace(queueing="output", queue_packets=slots, speculative=False, **plain)


def scheduled_at_random(seed):
    """In a package, each die has routers of its own kind."""
    rng = random.Random(seed)
    base = random_scenario(seed, safe=True) if seed % 4 else random_faulty_scenario(seed // 4)
    topology, router = base.topology, base.router
    if isinstance(topology, ns.Package):
        dies = [x.replace(router=of_either_kind(x.router or router, rng)) for x in topology.dies]
        topology = topology.replace(dies=dies)
    else:
        router = of_either_kind(router, rng)
    scheduler = rng.choice([*EXACT.values(), *APPROXIMATE.values()])
    if scheduler in APPROXIMATE.values() and router.queueing == "input":
        scheduler = scheduler.replace(at=["sources"])
    traffic = [
        each.replace(
            priority=rng.randrange(3),
            weight=rng.choice([1, 2, 50]),
            **FOR_EVERY_RANK | {"tenant": rng.choice("ab")},
        )
        for each in base.traffic
    ]
    return base.replace(topology=topology, router=router, scheduler=scheduler, traffic=traffic)


@pytest.mark.parametrize("seed", sampled(range(76)))
def test_a_random_network_drains(seed):
    assert_drains(scheduled_at_random(seed))


def scattered(packet, now, state):
    state[1] += packet.hops + 1
    return (state[1] * 7919 + now) % 13


THREADED = {
    **{f"random {seed}": scheduled_at_random(seed) for seed in range(100, 119)},
    "a function": overloaded("adaptive torus", ns.Pifo(rank=scattered), "input", True),
    "tenants": overloaded("torus", EXACT["tenants"], "input", False),
    "interleaving": overloaded("adaptive mesh", APPROXIMATE["interleaved_pifo"], "output", True),
}


@pytest.mark.parametrize("scenario", THREADED.values(), ids=list(THREADED))
def test_one_two_and_three_threads_agree(scenario):
    short = scenario.replace(run=scenario.run.replace(drain=False))
    assert len({ns.run(short, threads=threads).digest for threads in (1, 2, 3)}) == 1


@pytest.mark.parametrize("tail_credit", [False, True])
@pytest.mark.parametrize("queueing", ["input", "output"])
def test_the_deadlock_of_an_unsafe_routing_is_found(queueing, tail_credit):
    ring = ns.Scenario(
        topology=ns.Graph(edges=[(i, (i + 1) % 6) for i in range(6)]),
        router=ns.Router(
            vcs=1, buffer_flits=2, queueing=queueing, wait_for_tail_credit=tail_credit
        ),
        routing=ns.ShortestPath(),
        scheduler=ns.Pifo(rank="fifo"),
        traffic=[ns.Flow(source=i, destination=(i + 2) % 6, load=0.9) for i in range(6)],
    )
    result = ns.run(ring)
    assert (result.status, len(result.deadlock)) == ("deadlocked", 6)


def test_full_output_queues_on_a_ring_are_no_deadlock_while_they_move():
    jam = ns.Scenario(
        topology=ns.Graph(edges=[(i, (i + 1) % 6) for i in range(6)]),
        router=ns.Router(vcs=1, buffer_flits=2, queueing="output", queue_packets=1),
        routing=ns.ShortestPath(),
        traffic=ns.Hotspot(destinations=[0], load=1),
    )
    assert assert_drains(jam).status == "saturated"
