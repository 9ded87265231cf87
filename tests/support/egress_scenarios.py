"""Seeded scenarios in which egress queues meet schedulers, PFC, multicast, clocks and telemetry."""

import nocsim as ns
from tests.support.message_runs import random_graph
from tests.support.mixed_scenarios import Draw


def scrambled(packet, now, state):
    return (packet.created * 7919 + packet.source) % 11


def egress_scenario(seed):
    """It may raise an InputError, and so may its run."""
    draw = Draw(seed)
    router, multicast = _router(draw), draw.pick(True, False)
    links = {key: _link(draw, multicast) for key in ("link", "node_link")}
    slow = ns.Mesh(shape=(2, 2), **links, clock_ghz=draw.pick(0.3, 1, 1.3))
    other = ns.Mesh(shape=(2, 2), **links, router=_router(draw).replace(switching=router.switching))
    topology = draw.pick(
        ns.LeafSpine(leaves=4, nodes_per_leaf=2, spines=2, **links),
        ns.Torus(shape=(4, 2), **links),
        ns.Package(die=slow, grid=(2, 1), link=_link(draw, multicast)),
        ns.Package(dies=[slow, other], grid=(2, 1), link=_link(draw, multicast)),
    )
    scheduler = _scheduler(draw)
    return ns.Scenario(
        seed=seed,
        clock_ghz=2,
        topology=topology,
        router=router,
        routing={"kind": "auto"}
        | draw.seldom(0.3, {"kind": "up_down", "paths": "adaptive"}, {"kind": "ugal"}),
        scheduler=scheduler,
        traffic=_traffic(draw, seed, multicast, getattr(scheduler, "rank", None)),
        telemetry=ns.Telemetry(**draw.seldom(0.5, {"stalls": True, "traced_fraction": 0.2})),
    )


def _router(draw):
    return ns.Router(
        vcs=draw.pick(1, 2, 3),
        routing_cycles=draw.pick(0, 1),
        vc_allocation_cycles=draw.pick(0, 1),
        switch_allocation_cycles=draw.pick(0, 1, 1),
        buffer_flits=draw.pick(4, 6, 20),
        switching=draw.pick("wormhole", "wormhole", "cut_through", "store_and_forward"),
        **draw.pick({}, *[{"queueing": "shared"}, {"queueing": "output", "queue_packets": 2}] * 2),
        **draw.seldom(0.15, {"wait_for_tail_credit": True}, {"shared_flits": 3}),
    )


def _link(draw, is_lossless):
    keys = {"latency_cycles": draw.pick(1, 1, 3, 35), "flits_per_cycle": draw.pick(1, 1, 0.4, 3)}
    keys |= draw.seldom(0.1, {"bit_error_rate": 2e-4}, {"loss_rate": 0 if is_lossless else 0.01})
    return ns.Link(**keys, **draw.seldom(0.5, {"pfc": {}}, {"pfc": {"pause_flits": 1}}))


def _scheduler(draw):
    rank = draw.pick("stfq", "priority", "srpt", "lstf", "token_bucket", scrambled)
    return draw.pick(
        ns.RoundRobin(),
        ns.Pifo(rank=rank),
        ns.Pifo(rank=rank, at=["routers"]),
        ns.SpPifo(rank=rank, queues=3),
        ns.InterleavedPifo(rank=rank, queues=2, at=["routers"]),
    )


def _traffic(draw, seed, multicast, rank):
    shaped = {"shaper": {"flits_per_cycle": 0.3}} if rank == "token_bucket" else {}
    quick = {"least_gbytes_per_s": 1}
    schemes = ns.Hpcc(**quick), ns.Dcqcn(mark_from_bytes=32, notify_ns=20, increase_ns=40, **quick)
    return [
        ns.Messages(graph=random_graph(seed, 8, rows=80, multicast=multicast), deadline_cycles=90),
        ns.Incast(bytes=1500, weight=draw.pick(1, 3), pacing=draw.pick(None, None, *schemes)),
        ns.Uniform(load=draw.pick(0.1, 0.6), packet_mix={1: 2, 4: 1}, stop_cycle=300, **shaped),
    ]
