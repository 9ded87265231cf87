"""RapidChiplet's designs."""

import math
import random

import pytest

import nocsim as ns
from bench.growth.chiplet_designs import end, hop, key, point, row_of_chiplets, write_design
from nocsim.io.rapidchiplet.formula import cycles_by_length

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

LINK = 5 + math.ceil(14 / 4) + 5
"""Two PHYs, and the 14 mm between them."""


@pytest.fixture
def parts():
    return row_of_chiplets()


@pytest.fixture
def read(tmp_path, parts):
    return lambda *more, **keys: ns.read_scenario(write_design(tmp_path, parts), *more, **keys)


def latencies(scenario):
    return [edge.link.latency_cycles for edge in scenario.topology.edges]


def packet(number, cycle, source, destination, flits, waiting=()):
    ends = {"source_chiplet": source, "destination_chiplet": destination}
    ends |= {"source_unit": 1, "destination_unit": 1, "reverse_dependencies": waiting}
    return {"id": number, "injection_cycle": cycle, "size_in_flits": flits} | ends


def test_latency_and_throughput_follow_from_the_geometry(read):
    """Of six pairs, four are a hop apart and two are two. A link carries one chiplet's load."""
    scenario = read()
    assert (latencies(scenario), scenario.flit_bytes) == ([LINK, LINK], 120 // 8)
    assert scenario.topology.nodes == (0, 0, 1, 1, 2, 2)
    check = ns.check(scenario)
    assert check.zero_load_latency == pytest.approx(3 + 3 + (LINK + 3) * 8 / 6)
    assert check.throughput_bound == pytest.approx(1 / 2)


def test_what_takes_no_part_is_listed(read):
    with pytest.warns(ns.NocsimWarning) as caught:
        read()
    listed = [str(each.message).partition("no counterpart here: ")[2] for each in caught]
    assert "traffic_by_chiplet, wafer_cost, precision" in listed


@pytest.mark.parametrize(
    ("rotation", "routing", "length"),
    [
        (90, "manhattan", 15 + 1),
        (180, "manhattan", 20),
        (270, "manhattan", 15 + 5),
        (270, "euclidean", 16),
    ],
)
def test_a_chiplet_turns_anticlockwise_and_keeps_its_corner(read, parts, rotation, routing, length):
    """The first chiplet's PHY is at (7, 2). The second's goes to (22, 1), (27, 2) or (22, 7)."""
    parts["placement"]["chiplets"][1]["rotation"] = rotation
    parts["packaging"] |= {"link_routing": routing, "link_latency": "lambda mm: mm"}
    assert latencies(read())[0] == 10 + length


def test_each_end_has_its_own_phy_and_the_narrower_sets_the_width(read, parts):
    parts["technologies"]["slow"] = {"phy_latency": 9}
    changes = {"technology": "slow", "fraction_power_bumps": 0.75, "internal_latency": 7}
    parts["chiplets"]["d"] = parts["chiplets"]["c"] | changes
    parts["placement"]["chiplets"][2]["name"] = "d"
    parts["packaging"] |= {"link_latency_type": "constant", "link_latency": 1.5}
    with pytest.warns(ns.NocsimWarning, match="take 3 to 7 cycles.* 5,"):
        scenario = read()
    assert (latencies(scenario), scenario.router.traversal_cycles) == ([12, 16], 5 - 2)
    assert [edge.link.flits_per_cycle for edge in scenario.topology.edges] == [1, 56 / 120]
    assert read("router_latency=9", "num_vcs=2").router.traversal_cycles == 9 - 2


def test_a_router_on_the_interposer_has_no_phy_and_no_node(read, parts):
    parts["placement"]["interposer_routers"] = [{"position": point(7, 10), "ports": 3}]
    parts["topology"] = [{"ep1": end(x, 1), "ep2": end(0, x, "irouter")} for x in range(3)]
    parts["chiplets"]["c"]["relay"] = False
    table = {
        key("chiplet", a): {key("chiplet", b): hop(0, "irouter") for b in range(3)}
        for a in range(3)
    }
    table[key("irouter", 0)] = {key("chiplet", goal): hop(goal) for goal in range(3)}
    parts["routing_table"]["table"] = table
    scenario = read()
    assert latencies(scenario) == [5 + 2, 5 + 7, 5 + 12]
    assert scenario.topology.router_name(3) == "irouter 0"
    assert ns.check(scenario).zero_load_latency == pytest.approx(3 + 3 * 3 + 2 * 12)


def test_chiplets_share_their_traffic_among_their_units(read):
    by_chiplet, by_unit = read(drop="traffic_by_unit").traffic[0], read().traffic[0]
    assert by_chiplet == by_unit
    assert by_unit.load == 0.001


def test_a_table_that_goes_by_the_last_hop_is_read_only_if_that_changes_nothing(read, parts):
    plain, table = read(), parts["routing_table"]["table"]
    for goals in table.values():
        goals.update({goal: {"-1": each} if each else {} for goal, each in goals.items()})
    parts["routing_table"]["type"] = "extended"
    assert read() == plain
    table[key("chiplet", 1)][key("chiplet", 2)][key("chiplet", 2)] = hop(0)
    with pytest.raises(ns.InputError, match=r"at chiplet 1 the way to .* --drop routing_table$"):
        read()
    assert read(drop="routing_table").routing == ns.Auto()
    parts["chiplets"]["c"]["relay"] = False
    with pytest.raises(ns.InputError, match="chiplet 1 has relay = false"):
        read(drop="routing_table")


@pytest.mark.parametrize(("ignore", "cycles"), [(0, [40, 7]), (1, [0, 0])])
def test_a_trace_keeps_its_dependencies(read, parts, ignore, cycles):
    parts["trace"] = [packet(8, 40, 0, 2, 9, [3]), packet(3, 7, 2, 1, 1)]
    (trace,) = read("mode=trace", f"ignore_cycles={ignore}").traffic
    expected = ns.MessageGraph(
        [1, 5], [5, 3], flits=[9, 1], cycle=cycles, after=[(1, 0)], ids=[8, 3]
    )
    assert (trace.graph, trace.packet_flits) == (expected, 9)


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("lambda x : 0.25 * x", 3),
        ("lambda d: max(1, math.sqrt(d) - -2 ** 2)", 7),
        ("lambda x: 1 if x < 5 else x // 2", 4),
    ],
)
def test_a_formula_is_rounded_up(text, cycles):
    assert cycles_by_length(text)(9) == cycles


@pytest.mark.parametrize(
    ("place", "value", "expected"),
    [
        ("packaging.link_latency", "lambda x: len([x])", "nocsim runs no code from a design"),
        ("packaging.link_latency", "lambda x: 9 ** 9 ** 9", "it fails at a length of 14 mm"),
        ("packaging.link_latency", "lambda x: " + "-" * 999 + "x", "it should be like lambda"),
        ("packaging.link_latency", "lambda x: -x", "link 0: with its PHYs it takes -4 cycles"),
        ("packaging.bump_pitch", 1, "link 0: its bumps leave no wire"),
        ("packaging.link_routing", None, "link_routing is missing"),
        ("chiplets.c.technology", "u", "c: technology = u, but there is no such one"),
        ("chiplets.c.unit_count", 1, "chiplet 1 has no unit 1"),
        ("placement.chiplets.1.rotation", 45, "chiplet 1: rotation = 45, but"),
        ("placement.chiplets", [], "its chiplets have 0 units"),
        ("topology.0.ep2", end(3, 0), "link 0: ep2: the placement has no chiplet 3"),
        ("topology.0.ep2", end(1, 2), "link 0: ep2: inner_id = 2, but"),
        ("topology.0.ep2", end(0, 0), "link 0: it joins chiplet 0 to itself"),
        ("topology", {}, "topology/a.json: it should be a list"),
        ("routing_table.table", {"0": {"1": hop(1)}}, "the key 0 should be like"),
        ("traffic_by_unit", {key(0, 1): 1}, "is not a pair of units"),
        ("traffic_by_unit", {"a": math.nan}, "a = nan, but"),
        ("traffic_by_unit", {}, "no pair has a rate above 0"),
        ("booksim_config.routing_delay", 2, "the design decides that; add --drop routing_delay"),
        ("booksim_config.zzz", 2, "zzz (booksim_config); to run without it"),
        ("booksim_config.noq", 1, "noq = 1, but nocsim does not support"),
        ("booksim_config.mode", "trace", "trace = none, but there is no such file"),
    ],
)
def test_refusals(read, parts, place, value, expected):
    *path, last = (int(x) if x.isdigit() else x for x in place.split("."))
    for each in path:
        parts = parts[each]
    parts[last] = value
    with pytest.raises(ns.InputError) as caught:
        read()
    assert expected in str(caught.value)


@pytest.mark.parametrize("seed", range(10))
def test_a_design_comes_back_and_converts(tmp_path, write, seed):
    chance = random.Random(seed)
    count, units, pitch = chance.randint(2, 5), chance.randint(1, 3), chance.randint(8, 60)
    parts = row_of_chiplets(count, units, pitch)
    chance.shuffle(parts["topology"])
    parts["traffic_by_unit"] = {pair: chance.random() for pair in parts["traffic_by_unit"]}
    parts["packaging"] = {name.upper(): value for name, value in parts["packaging"].items()}
    path = write_design(tmp_path / "elsewhere", parts, chance.choice(["utf-8-sig", "utf-16"]))
    scenario = ns.read_scenario(path)
    assert latencies(scenario) == [10 + math.ceil((pitch - 6) / 4)] * (count - 1)
    assert parts["traffic_by_unit"] == {
        key(key(*divmod(x.source, units)), key(*divmod(x.destination, units))): x.load
        for x in scenario.traffic[0].pairs
    }
    assert ns.read_scenario(write("a.toml", ns.to_toml(scenario))) == scenario


def test_a_part_that_is_null_is_absent(tmp_path, parts, read):
    expected, path = read(), write_design(tmp_path, parts)
    path.write_text(path.read_text().replace('"none"', "null"))
    assert ns.read_scenario(path) == expected
