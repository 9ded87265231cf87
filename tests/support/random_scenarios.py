"""Small scenarios drawn at random from everything that the kernels can do."""

import random

import nocsim as ns

GRID_ROUTINGS = {
    ("mesh", "dimension_order"): 1,
    ("mesh", "xy_yx"): 2,
    ("mesh", "minimal_adaptive"): 2,
    ("torus", "dimension_order"): 2,
    ("torus", "minimal_adaptive"): 3,
    ("torus", "shortest_path"): 1,
}
"""The fewest VCs that each needs."""
NETWORKS = [*GRID_ROUTINGS, ("fat_tree", "nearest_common_ancestor"), ("graph", "shortest_path")]
SHAPES = [(2,), (4,), (5,), (6,), (2, 2), (3, 2), (1, 3), (3, 3), (4, 2), (4, 3), (2, 2, 2)]


def random_scenario(seed, safe=False):
    """Consecutive seeds go round all the networks. If `safe`, none can deadlock."""
    rng = random.Random(seed)
    kind, routing = NETWORKS[seed % len(NETWORKS)]
    fewest_vcs = GRID_ROUTINGS.get((kind, routing), 1)
    if safe and (kind, routing) == ("torus", "shortest_path"):
        kind, routing = "mesh", "auto"
    topology = _topology(rng, kind, safe)
    return ns.Scenario(
        seed=seed,
        topology=topology,
        router=_router(rng, fewest_vcs),
        routing={"kind": routing},
        traffic=[_traffic(rng, topology.size().nodes) for _ in range(rng.choice([1, 1, 2, 3]))],
        run=ns.Run(warmup_cycles=rng.randint(0, 20), measure_cycles=rng.randint(40, 200)),
    )


def _link(rng):
    return ns.Link(
        latency_cycles=rng.choice([1, 1, 1, 1, 2, 2, 3, 5, 9, 33]),
        flits_per_cycle=rng.choice([1] * 10 + [0.25, 0.3, 0.5, 0.75, 1.5, 2, 2, 3]),
        buffer_flits=rng.choice([None, None, None, 1, 3, 12]),
    )


def _topology(rng, kind, safe):
    links = {"link": _link(rng), "node_link": _link(rng) if rng.random() < 0.5 else ns.Link()}
    if kind == "fat_tree":
        arity, levels = rng.choice([(2, 2), (2, 3), (3, 2), (5, 1)])
        return ns.FatTree(arity=arity, levels=levels, **links)
    if kind != "graph":
        return (ns.Mesh if kind == "mesh" else ns.Torus)(shape=rng.choice(SHAPES), **links)

    routers = rng.sample(range(count := rng.randint(2, 7)), count)
    pairs = [(routers[place], rng.choice(routers[:place])) for place in range(1, count)]
    pairs += [rng.sample(routers, 2) for _ in range(0 if safe else rng.randint(0, 5))]
    edges = [
        ns.Edge(routers=pair, link=_link(rng), reverse_link=_link(rng))
        if rng.random() < 0.5
        else pair
        for pair in pairs
    ]
    nodes = rng.choices(routers, k=rng.randint(2, 8))
    return ns.Graph(edges=edges, nodes=nodes, node_links={0: _link(rng)}, **links)


def _router(rng, fewest_vcs):
    speculative = rng.random() < 0.35
    allocation = [1, 1, 1, 1, 2, 3] + ([] if speculative else [0, 0])
    return ns.Router(
        vcs=rng.randint(fewest_vcs, 5),
        buffer_flits=rng.choice([1, 2, 3, 4, 4, 8]),
        routing_cycles=rng.choice([0, 0, 1, 1, 2, 3]),
        vc_allocation_cycles=rng.choice(allocation),
        switch_allocation_cycles=rng.choice(allocation),
        traversal_cycles=rng.choice([0, 1, 1, 2, 3]),
        credit_cycles=rng.choice([0, 0, 1, 3]),
        speculative=speculative,
        vc_allocator=rng.choice(["separable_input_first", "islip"]),
        switch_allocator=rng.choice(["separable_input_first", "islip"]),
        wait_for_tail_credit=rng.random() < 0.3,
    )


def _traffic(rng, nodes):
    pattern = rng.choice(
        [{"kind": "uniform"}] * 4
        + [{"kind": kind} for kind in ("bit_complement", "tornado", "random_permutation")]
        + [{"kind": "hotspot", "destinations": rng.sample(range(nodes), 2), "weights": [3, 1]}]
        + [{"kind": "flow", "source": rng.randrange(nodes), "destination": rng.randrange(nodes)}]
    )
    flits, load = rng.choice([1, 1, 2, 3, 4, 4, 9]), rng.choice([0.05, 0.15, 0.3, 0.6, 1, 2])
    bursts = ns.Bursts(on_cycles=rng.choice([1, 8]), off_cycles=6) if rng.random() < 0.25 else None
    load = min(load, flits * (bursts.duty if bursts else 1))
    return pattern | {"load": load, "packet_flits": flits, "bursts": bursts}
