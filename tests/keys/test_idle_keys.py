"""A key that cannot act is refused, and the cure in the refusal gives what the key promises."""

import pytest

import nocsim as ns
from tests.support.message_runs import quietly

HEAVY, LIGHT = (ns.Flow(name=name, source=x, destination=2, load=1) for x, name in enumerate("ab"))
PLAIN = ns.Scenario(
    topology=ns.FatTree(arity=3, levels=1),
    traffic=[HEAVY, LIGHT],
    run=ns.Run(measure_cycles=4000, drain=False),
)
SWITCH = {"router.queueing": "shared", "router.buffer_flits": 16}
PFC = {"router.queueing": "shared", "topology.node_link.pfc": {}}
WEIGHTS, PRIORITIES = {"traffic.a.weight": 3}, {"traffic.b.priority": 1}
BASELINE, STFQ = {"scheduler.kind": "round_robin"}, {"scheduler": {"kind": "pifo", "rank": "stfq"}}
AT_SOURCES = {"scheduler": {"kind": "pifo", "rank": "stfq", "at": ["sources"]}}
MESH = {"topology": {"kind": "mesh", "shape": [2, 2]}}
TIERS = {"topology": ns.Graph(edges=[(0, 1), (1, 2)], router_tiers=[0, 1, 0])}
FOR_A_SCHEDULER = {
    "weight": 3,
    "priority": -1,
    "slack_cycles": 5,
    "shaper": {"flits_per_cycle": 0.1},
    "tenant": "gpu",
}


def shares(settings):
    return [each.share for each in quietly(PLAIN.with_settings(settings)).classes.values()]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (WEIGHTS | AT_SOURCES, "traffic[0].weight"),
        (SWITCH | PRIORITIES | {"router.vcs": 1}, "traffic[1].priority"),
        (SWITCH | PRIORITIES | {"traffic.b.reserved_vcs": 1}, "traffic[1].priority"),
        (STFQ | {"topology.node_link.scheduler.kind": "round_robin"}, "scheduler"),
        (MESH | {"topology.link.scheduler": AT_SOURCES["scheduler"]}, "a link's scheduler"),
        (STFQ | {"endpoint.interleaves": False}, "endpoint.interleaves"),
        ({"topology.link.latency_cycles": 9}, "topology.link"),
        (MESH | {"routing": {"kind": "odd_even", "paths": "ecmp"}}, "routing.paths"),
        (MESH | {"routing": {"kind": "ugal", "paths": "ecmp"}}, "routing.paths"),
        (MESH | {"routing": {"kind": "shortest_path", "paths": "spray"}}, "routing.paths"),
        ({"endpoint.engines": 2}, "endpoint.engines"),
        ({"endpoint.send_cycles": 9}, "endpoint.send_cycles"),
        ({"endpoint.receive_cycles": 9}, "endpoint.receive_cycles"),
        ({"endpoint.outstanding": 1}, "endpoint.outstanding"),
        ({"memory": {"nodes": [2], "flits_per_cycle": 0.1}}, "memory"),
        (
            {
                "memory": {"nodes": [2], "flits_per_cycle": 0.1},
                "traffic": [HEAVY, LIGHT, ns.Reply(to="a")],
            },
            "traffic[1]",
        ),
    ],
)
def test_a_key_that_would_mislead_is_refused_by_name(settings, key):
    for command in ns.check, ns.run:
        with pytest.raises(ns.InputError) as refusal:
            command(PLAIN.with_settings(settings))
        (line,) = str(refusal.value).splitlines()
        assert line.startswith(f"{key} ")


@pytest.mark.parametrize(
    ("settings", "first"),
    [
        (WEIGHTS | STFQ | {"router.queueing": "output", "router.buffer_flits": 16}, 0.75),
        (SWITCH | PRIORITIES, 1),
        (SWITCH | PRIORITIES | {"traffic.a.vc_range": [0, 0], "traffic.b.vc_range": [1, 1]}, 1),
        (PRIORITIES | {"router.priority": "class", "router.buffer_flits": 16}, 1),
        (WEIGHTS | BASELINE, 0.5),
        (PFC | WEIGHTS | AT_SOURCES, 0.75),
        (PFC | WEIGHTS | {"scheduler": {"kind": "pifo", "rank": "fifo"}}, 0.5),
        (SWITCH | WEIGHTS, 0.75),
        (
            SWITCH
            | PRIORITIES
            | {"router.vcs": 1, "scheduler": {"kind": "pifo", "rank": "priority"}},
            1,
        ),
        (PFC | {"traffic.a.weight": 3, "traffic.b.weight": 3}, 0.5),
    ],
)
def test_what_is_accepted_gives_the_shares_that_it_says(settings, first):
    assert shares(settings) == pytest.approx([first, 1 - first], abs=0.02)


def test_weights_hold_through_a_switch_if_every_source_sends_every_class():
    traffic = [ns.Hotspot(destinations=[2], load=1, weight=weight) for weight in (3, 1)]
    assert shares(PFC | AT_SOURCES | {"traffic": traffic}) == pytest.approx([0.75, 0.25], abs=0.02)


def test_schedulers_can_be_compared_on_classes_that_keep_their_keys():
    keys = {f"traffic.a.{key}": value for key, value in FOR_A_SCHEDULER.items()}
    scenario = PLAIN.with_settings(keys | {"traffic.b.deadline_cycles": 50})
    ranks = "fifo", "priority", "stfq", "edf", "lstf", "token_bucket"
    schedulers = [ns.RoundRobin(), *(ns.Pifo(rank=rank) for rank in ranks)]
    with pytest.warns(ns.NocsimWarning):
        sweep = ns.sweep(scenario, vary={"scheduler": schedulers, "traffic.a.load": [1]}, workers=1)
    first = [point.result.classes["a"].share for point in sweep.points]
    assert first[0] == pytest.approx(0.5, abs=0.02)
    assert min(first[2], first[3]) > 0.6 > 0.2 > first[6]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (STFQ | PRIORITIES, "traffic[1].priority: no effect"),
        *(
            ({f"traffic.a.{k}": FOR_A_SCHEDULER[k]}, f"traffic[0].{k}: no")
            for k in ("weight", "tenant")
        ),
        (WEIGHTS | {"router.queueing": "output"}, "traffic[0].weight: no effect"),
        (BASELINE | {"traffic.a.shaper.flits_per_cycle": 0.1}, "nothing shapes a"),
        ({"router.vcs": 2, "topology.router.vcs": 3}, "router.vcs: no effect"),
        (PFC | {"router.buffer_flits": 64}, "router.buffer_flits: no effect"),
        ({"endpoint.port_choice": "random"}, "endpoint.port_choice: no effect"),
        ({"traffic": [HEAVY, ns.Feedback()]}, "traffic[1] stays empty"),
        (BASELINE | WEIGHTS | PRIORITIES, None),
        (TIERS | {"routing.kind": "shortest_path"}, "topology.router_tiers: no effect"),
        (TIERS, None),
    ],
)
def test_a_key_that_leaves_the_result_right_is_named(settings, words):
    warnings = ns.check(PLAIN.with_settings(settings)).warnings
    named = [each[: len(words or "")] for each in warnings if "over the bound" not in each]
    assert named == ([words] if words else [])
