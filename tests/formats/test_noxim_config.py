"""Noxim's YAML. Figures that are called Noxim's are from runs of its commit 4c8e72d."""

import numpy as np
import pytest

import nocsim as ns
from nocsim.plan import plan

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

USUAL = {
    "mesh_dim_x": 4,
    "mesh_dim_y": 4,
    "buffer_depth": 4,
    "flit_size": 32,
    "n_virtual_channels": 1,
    "routing_algorithm": "XY",
    "selection_strategy": "RANDOM",
    "clock_period_ps": 1000,
    "reset_time": 1000,
    "simulation_time": 10_000,
    "stats_warm_up_time": 1000,
    "min_packet_size": 8,
    "max_packet_size": 8,
    "packet_injection_rate": 0.01,
    "traffic_distribution": "TRAFFIC_RANDOM",
}
DELTA = {"n_delta_tiles": 8, "routing_algorithm": "DELTA"}
TAIL_CYCLES = 16
"""Noxim's delay ends as the head leaves its last router, two cycles a flit before ours."""


@pytest.fixture
def config(write):
    return lambda **keys: write("a.yaml", "".join(f"{k}: {v}\n" for k, v in (USUAL | keys).items()))


@pytest.fixture
def read(config):
    return lambda **keys: ns.read_scenario(config(**keys))


@pytest.mark.parametrize(
    ("keys", "routers"),
    [({}, 1 + 8 / 3), *((DELTA | {"topology": x}, 5) for x in ("BUTTERFLY", "BASELINE", "OMEGA"))],
)
def test_a_head_takes_two_cycles_for_each_router(read, keys, routers):
    found = ns.check(read(**keys))
    assert found.deadlock_free
    assert found.zero_load_latency == pytest.approx(2 * routers + TAIL_CYCLES)


@pytest.mark.parametrize(
    ("keys", "noxim"),
    [({}, 11.60), ({"probability_of_retransmission": 0.4}, 33.58)],
)
def test_the_delay_under_load_is_noxim_s(read, keys, noxim):
    result = ns.run(read(simulation_time=100_000, **keys))
    assert result.latency.mean - TAIL_CYCLES == pytest.approx(noxim, rel=0.06)


def test_the_throughput_past_saturation_is_noxim_s(read):
    assert ns.run(read(packet_injection_rate=0.1)).accepted_load == pytest.approx(0.258, rel=0.04)


@pytest.mark.parametrize(
    ("topology", "second_stage"),
    [("BUTTERFLY", [1, 3]), ("BASELINE", [0, 2]), ("OMEGA", [2, 3])],
)
def test_where_a_delta_network_s_second_switch_leads(read, topology, second_stage):
    edges = read(topology=topology, **DELTA).topology.edges
    assert [x.routers[1] - 12 for x in edges if x.routers[0] == 9] == second_stage


@pytest.mark.parametrize(
    ("name", "width", "partners"),
    [
        ("TRANSPOSE1", 4, {0: 15, 1: 11, 3: 3}),
        ("TRANSPOSE1", 6, {0: 23, 5: 5, 7: 16}),
        ("TRANSPOSE2", 4, {1: 4, 5: 5}),
        ("TRANSPOSE2", 6, {5: 18, 6: 1}),
        ("BIT_REVERSAL", 4, {1: 8, 11: 13}),
        ("SHUFFLE", 4, {1: 2, 9: 3}),
        ("BUTTERFLY", 4, {1: 8, 6: 6, 12: 5}),
    ],
)
def test_a_pattern_s_partners(read, name, width, partners):
    scenario = read(traffic_distribution=f"TRAFFIC_{name}", mesh_dim_x=width)
    pattern = plan(scenario).classes[0].pattern
    found = dict(zip(pattern.sources.tolist(), pattern.destinations.tolist(), strict=True))
    assert found.items() >= partners.items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("routing", "noxim"), [("NORTH_LAST", 0.384), ("NEGATIVE_FIRST", 0.3125), ("DYAD", 0.3125)]
)
def test_routings_that_are_hooks(read, tmp_path, routing, noxim):
    scenario = read(
        routing_algorithm=routing,
        traffic_distribution="TRAFFIC_TRANSPOSE1",
        packet_injection_rate=0.1,
    )
    assert ns.check(scenario).deadlock_free
    result = ns.run(scenario)
    assert result.accepted_load == pytest.approx(noxim, rel=0.04)
    result.save(tmp_path / "a.h5")
    assert ns.load(tmp_path / "a.h5").scenario.routing == scenario.routing


@pytest.mark.parametrize("routing", ["NORTH_LAST", "NEGATIVE_FIRST", "DYAD"])
def test_a_converted_hook_names_no_file(read, write, routing):
    scenario = ns.read_scenario(write("b/a.toml", ns.to_toml(read(routing_algorithm=routing))))
    assert scenario.routing.function == f"nocsim:{routing.lower()}"
    assert plan(scenario).routes.function.loaded.python.__name__ == routing.lower()


def test_a_table_takes_the_usual_rate_and_counts_the_reset(read, write):
    write("t.txt", "0 15\n1 2 0.05 0.05 1500 4000\n")
    keys = {"traffic_table_filename": "t.txt", "packet_injection_rate": 0.02}
    scenario = read(traffic_distribution="TRAFFIC_TABLE_BASED", **keys)
    assert [x.packets_per_cycle for x in scenario.traffic[0].pairs] == [0.02, 0.05]
    assert (scenario.traffic[0].start_cycle, scenario.run.window()) == (1000, (2000, 11_000))


def test_hardcoded_packets_keep_their_cycles(read, write):
    write("h.txt", "% two\n0 15\n-1\n-1\n3 2\n")
    scenario = read(traffic_distribution="TRAFFIC_HARDCODED", traffic_hardcoded_filename="h.txt")
    assert scenario.traffic[0].graph == ns.MessageGraph([0, 3], [15, 2], flits=8, cycle=[0, 2])


def test_what_has_no_counterpart_is_listed(read):
    with pytest.warns(ns.NocsimWarning, match="here: selection_strategy, reset_time, Hubs$"):
        read(Hubs="{0: {attached_nodes: [0, 1]}}", use_winoc="false")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"use_winoc": "true"}, "use_winoc = true, but wireless hubs"),
        ({"Flit_size": 64}, "gives flit_size 2 times"),
        ({"max_volume_to_be_drained": 9}, "max_volume_to_be_drained = 9"),
        ({"routing_algorithm": "TABLE_BASED"}, "routing_algorithm = TABLE_BASED"),
        ({"routing_algorithm": "ODD_EVEN", "selection_strategy": "NOP"}, "strategy = NOP"),
        ({"traffic_distribution": "TRAFFIC_HOTSPOT"}, "distribution = TRAFFIC_HOTSPOT"),
        ({"traffic_distribution": "TRAFFIC_SHUFFLE", "mesh_dim_x": 3}, "power of two, not 12"),
        ({"traffic_distribution": "TRAFFIC_TABLE_BASED", "traffic_table_filename": "t"}, "no such"),
        ({"mesh_dim_x": 31_623, "mesh_dim_y": 31_623}, "the limit is 4,194,304"),
        ({"topology": "OMEGA", "n_delta_tiles": 2**30}, "from 2 to 2,048"),
        ({"packet_injection_rate": "0,01"}, "packet_injection_rate = 0,01"),
    ],
)
def test_refusals(config, refusal, keys, words):
    assert words in refusal(ns.read_scenario, config(**keys))


@pytest.mark.parametrize("seed", range(12))
def test_settings_come_back_however_they_are_saved_and_through_toml(write, seed):
    random = np.random.default_rng(seed)
    width, height, depth, vcs, least, more = random.integers(2, 9, 6).tolist()
    rate = round(random.uniform(0.001, 0.1), 4)
    keys = USUAL | {
        "mesh_dim_x": width,
        "mesh_dim_y": height,
        "buffer_depth": depth,
        "n_virtual_channels": vcs,
        "min_packet_size": least,
        "max_packet_size": least + more,
        "packet_injection_rate": rate,
        "traffic_distribution": random.choice(["TRAFFIC_RANDOM", "traffic_transpose1"]),
    }
    lines = random.permutation([f"{key}: {value}  # so" for key, value in keys.items()])
    text = str(random.choice(["\n", "\r\n", "\n\n"])).join(lines)
    text = text.upper() if seed % 2 else text
    scenario = ns.read_scenario(write("a.txt", text.encode(["utf-8-sig", "utf-16"][seed % 3 > 1])))
    assert scenario.topology.shape == (width, height)
    assert (scenario.router.buffer_flits, scenario.router.vcs) == (depth, vcs)
    assert scenario.traffic[0].load == pytest.approx(rate * (least + more / 2))
    assert list(scenario.traffic[0].lengths) == list(range(least, least + more + 1))
    assert ns.read_scenario(write("a.toml", ns.to_toml(scenario))).to_dict() == scenario.to_dict()
