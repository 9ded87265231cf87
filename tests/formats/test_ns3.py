"""The files of HPCC's and SimAI's simulators."""

import numpy as np
import pytest

import nocsim as ns

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

CONFIG = """TOPOLOGY_FILE mix/net.txt
FLOW_FILE mix/flow.txt
CC_MODE 1 {a remark}
BUFFER_SIZE 2
VAR_WIN 1
MULTI_RATE 0
KMIN_MAP 2 100000000000 30 200000000000 70
KMAX_MAP 2 100000000000 120 200000000000 90
PMAX_MAP 2 100000000000 0.2 200000000000 0.8
"""
TWO_LEAVES = """6 2 5
0 1
0 1 200Gbps 0.001ms 0
2 0 100Gbps 500ns 0
3 0 100Gbps 0.5us 0
4 1 100Gbps 500ns 0
5 1 100Gbps 500ns 0
"""
TWO_SERVERS = "7 2 2 1 8 H100\n4 5 6\n" + "".join(
    f"{gpu} {4 + gpu // 2} 800Gbps 25ns 0\n{gpu} 6 100Gbps 500ns 0\n" for gpu in range(4)
)
ONE_FLOW = "1\n2 4 3 100 100000 2\n"


@pytest.fixture
def files(write):
    def files(topology=TWO_LEAVES, flows=ONE_FLOW, config=CONFIG):
        write("mix/net.txt", topology), write("mix/flow.txt", flows)
        return write("mix/config.txt", config)

    return files


def times_ns(scenario):
    return ns.run(scenario).messages.done / scenario.clock_ghz


def test_a_lone_flow_takes_its_bytes_and_headers_and_the_delays(files):
    """The last packet is stored at each of two switches."""
    scenario = ns.read_scenario(files())
    assert times_ns(scenario) == pytest.approx([104_800 / 12.5 + 2000 + 1048 * 3 / 25], rel=0.01)
    assert scenario.traffic[0].pacing.window_ns == pytest.approx((2 * 2000 + 80 + 40 + 80) * 1.048)


def test_two_flows_under_hpcc_share_95_percent_of_a_link(files):
    flows = "2\n2 4 3 100 1000000 2\n3 4 3 100 1000000 2\n"
    scenario = ns.read_scenario(files(flows=flows), "CC_MODE=3")
    assert max(times_ns(scenario)) == pytest.approx(2 * 1_090_000 / 12.5 / 0.95, rel=0.04)


def test_they_share_it_evenly_though_each_packet_is_stored(files):
    """A packet that is still arriving is no queue, or the slower flow would always see one."""
    star = "4 1 3\n0\n" + "".join(f"0 {host} 100Gbps 1000ns 0\n" for host in (1, 2, 3))
    flows = "2\n2 1 3 100 20000000 2\n3 1 3 100 20000000 2\n"
    times = times_ns(ns.read_scenario(files(star, flows), "CC_MODE=3", "MI_THRESH=0"))
    assert min(times) > 0.9 * max(times)


def test_a_gpu_sends_by_its_nvswitch_and_its_nic_at_once(files):
    flows = "2\n0 1 3 100 800000 0\n0 2 3 100 100000 0\n"
    scenario = ns.read_scenario(files(TWO_SERVERS, flows), "GLOBAL_T=0", "HAS_WIN=0")
    assert times_ns(scenario) == pytest.approx([8416 + 50, 8416 + 1000 + 84], rel=0.01)
    nic, nvlink = scenario.traffic[0].pacing.mark_by_speed
    assert (nic.mark_from_bytes, nvlink.mark_from_bytes) == (30_000, 2**40)


def test_each_round_trip_has_its_class(files):
    flows = "2\n0 2 3 100 9 0\n0 1 3 100 9 0\n"
    near, far, _ = ns.read_scenario(files(TWO_SERVERS, flows), "GLOBAL_T=0").traffic
    assert (near.pacing.window_ns, near.graph.ids.tolist()) == (pytest.approx(120 * 1.052), [1])
    assert (far.pacing.window_ns, far.graph.ids.tolist()) == (pytest.approx(2160 * 1.052), [0])


def test_thresholds_go_by_speed(files):
    rows = ns.read_scenario(files()).traffic[0].pacing.mark_by_speed
    assert [tuple(row.to_dict().values()) for row in rows] == [
        (30_000, 120_000, 0.2, 12.5),
        (70_000, 90_000, 0.8, 25),
    ]


def test_a_window_holds_payloads_and_a_rate_includes_headers(files):
    fixed = ns.read_scenario(files(), "CC_MODE=0")
    assert fixed.traffic[0].pacing.flits * fixed.flit_bytes == 4200 * 12.5
    pacing = ns.read_scenario(files(), "CC_MODE=3", "MIN_RATE=1090MB/s").traffic[0].pacing
    assert pacing.least_gbytes_per_s == pytest.approx(1)


def test_a_missing_key_has_ns_3_s_default_and_with_no_configuration_the_example_s(files):
    def settings(scenario):
        pacing, pool = scenario.traffic[0].pacing, scenario.router.pool_flits
        mebibytes = round(pool * scenario.flit_bytes * 1.048 / 2**20)
        return pacing.estimate_ns, pacing.recovery_stages, pacing.window_follows_rate, mebibytes

    path = files(config=CONFIG.partition("BUFFER_SIZE")[0])
    assert settings(ns.read_scenario(path)) == (55_000, 5, False, 16)
    with pytest.warns(ns.NocsimWarning) as caught:
        bare = ns.read_scenario("mix/net.txt", "mix/flow.txt", format="ns3")
    assert settings(bare) == (1000, 1, True, 32)
    assert not any("left out" in str(each.message) for each in caught)


def test_switches_queue_acknowledgements_with_data_whatever_the_configuration_says(files):
    with pytest.warns(ns.NocsimWarning, match="here: .*ACK_HIGH_PRIO"):
        scenario = ns.read_scenario(files(), "ACK_HIGH_PRIO=1")
    assert scenario.router.vcs == 1


def test_thresholds_that_suit_no_link_are_named(files):
    scenario = ns.read_scenario(files())
    in_gbits = scenario.with_settings({"traffic.0.pacing.mark_by_speed": [{"gbytes_per_s": 100}]})
    said = ["mark_by_speed: no effect" in str(ns.check(x).warnings) for x in (scenario, in_gbits)]
    assert said == [False, True]


def test_where_a_named_file_is_looked_for(files, write, refusal):
    with pytest.warns(ns.NocsimWarning, match="/nowhere/flow.txt is not there, so .*mix.flow.txt"):
        ns.read_scenario(files(), "FLOW_FILE=/nowhere/flow.txt")
    write("mix/mix/flow.txt", ONE_FLOW)
    assert "could be mix/mix/flow.txt or mix/flow.txt" in refusal(ns.read_scenario, files())


def test_flows_go_round_a_link_that_is_down(files):
    links = "0 2", "1 3", "2 4", "2 5", "3 4", "3 5"
    square = "6 4 6\n2 3 4 5\n" + "".join(f"{x} 100Gbps 100ns 0\n" for x in links)
    path = files(square, "8\n" + "0 1 3 100 20000 2\n" * 8)
    scenario = ns.read_scenario(path, "LINK_DOWN=5 4 2")
    assert scenario.changes[0].start_cycle == round(5000 * scenario.clock_ghz)
    result = ns.run(scenario)
    assert result.status == "completed"
    assert result.packets.lost


def test_files_without_a_configuration(files):
    expected = ns.read_scenario(files()).traffic[0].graph
    found = ns.read_scenario("mix/net.txt", "mix/flow.txt", format="ns3")
    assert found.traffic[0].graph == expected == ns.MessageGraph([0], [2], bytes=100_000)


def test_what_is_left_out_is_listed(files):
    flows = "2\n2 4 3 100 9 2\n2 4 3 100 9 5\n2 4 3 100 9 6\n\nFirst line: the count\n"
    with pytest.warns(ns.NocsimWarning) as caught:
        scenario = ns.read_scenario(files(flows=flows), "SIMULATOR_STOP_TIME=4", "INT_MULTI=1")
    said = "\n".join(str(each.message) for each in caught)
    assert len(scenario.traffic[0].graph) == 1
    for words in ("2 flows, but 3 follow", "1 flows start after", "5 is node 3", "INT_MULTI"):
        assert words in said


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"config": CONFIG + "CC_MODE 7"}, "CC_MODE = 7, but TIMELY"),
        ({"config": CONFIG + "CC_MODE 3\nMULTI_RATE 1"}, "MULTI_RATE = 1"),
        ({"config": CONFIG.replace("MULTI_RATE 0", "CC_MODE 3")}, "RATE = 1 by ns-3's default"),
        ({"config": CONFIG + "EWMA_GAIN 0,5"}, "line 10: 'EWMA_GAIN 0,5' has a comma"),
        ({"config": CONFIG + "HAS_WIN 0 CC_MODE 3"}, "line 10: it has several keys"),
        ({"config": CONFIG + "KMIN_MAP 1 100000000000 4"}, "no value for the links of 200Gbps"),
        ({"config": CONFIG + "KMIN_MAP 2 100000000000 4"}, "a count, and so many pairs"),
        ({"config": CONFIG + "LINK_DOWN 5 0 2"}, "between two switches"),
        ({"config": CONFIG + "BUFFER_SIZE 0.1"}, "for its headroom"),
        ({"config": "CC_MODE 1"}, "give its topology file and then a flow file"),
        ({"topology": TWO_LEAVES.replace("6 2 5", "6 2 6")}, "counts 6 links, but only 5"),
        ({"topology": TWO_LEAVES.replace("6 2 5", "6 1 5")}, "counts 1 switches, but line 2"),
        ({"topology": TWO_LEAVES.replace("6 2 5", "1000000000 2 5")}, "from 3 to 65,536"),
        ({"topology": TWO_LEAVES.replace("200Gbps", "200GBPS")}, "could be bits or bytes"),
        ({"topology": TWO_LEAVES.replace("0.5us", "0.5km")}, "line 5: the delay = 0.5km"),
        ({"topology": TWO_LEAVES.replace("0 1 200", "2 1 200").replace("2 0", "2 3")}, "hosts"),
        ({"flows": "1000000000\n2 4 3 100 9 2"}, "from 1 to 8,388,608"),
        ({"flows": "words\n" * 20_000 + ONE_FLOW}, "no line near its top"),
        ({"flows": "\n" + "1 " * 2**20}, "line 2: it has over 1,048,576"),
        (
            {"flows": "1\n" + "\n" * 2**20 + "2 2 3 100 9 2"},
            "line 1048578: a flow goes from 2 to 2",
        ),
        ({"flows": "2\n2 4 3 100 9 2"}, "counts 2 flows, but only 1"),
        ({"flows": "2\n2 4 3 100 9 2\n2 4 3 9 2"}, "line 3: '2,4,3,9,2' should be 6"),
        ({"flows": "1\n2;4;3;100;9;2,5"}, "with a point for a fraction"),
        ({"flows": "1\n2 4 3 100 0 2"}, "line 2: the bytes = 0"),
        ({"flows": "1\n2 1 3 100 9 2"}, "one of those is a switch"),
        (
            {"topology": "4 2 2\n0 1\n0 2 1Gbps 1us 0\n1 3 1Gbps 1us 0", "flows": "1\n2 3 3 1 9 2"},
            "no switches join",
        ),
    ],
)
def test_refusals(files, refusal, changes, words):
    assert words in refusal(ns.read_scenario, files(**changes))


@pytest.mark.parametrize("seed", range(12))
def test_a_random_tree_comes_back_however_it_is_saved_and_through_toml(write, seed):
    random = np.random.default_rng(seed)
    hosts, switches, count = random.integers(2, 9, 3).tolist()
    homes, speeds = random.integers(switches, size=hosts), random.choice([25, 100, 400], hosts)
    links = [(host, hosts + homes[host], f"{speeds[host]}Gbps", "1us", 0) for host in range(hosts)]
    links += [
        (hosts + x, hosts + random.integers(x), "1e11", "1e-6", 0) for x in range(1, switches)
    ]
    source, size = random.integers(hosts, size=count), random.integers(1, 2**33, count)
    destination = (source + random.integers(1, hosts, count)) % hosts
    start_ns = np.append(0, random.integers(10**6, size=count - 1))
    flows = zip(
        source, destination, [3] * count, [100] * count, size, 2 + start_ns / 1e9, strict=True
    )

    def saved(name, rows):
        mark, end = [" ", "\t", ",", ";"][seed % 4], ["\n", "\r\n", "\n\n"][seed % 3]
        lines = ["My cluster"] * (seed % 2) + [mark.join(map(str, row)) for row in rows]
        return str(write(name, end.join(lines).encode(["utf-8-sig", "utf-16"][seed > 8])))

    counts = (hosts + switches, switches, len(links))
    saved("net.txt", [counts, range(hosts, hosts + switches), *links])
    saved("flow.txt", [[count], *flows])
    config = [
        ("topology_file", "net.txt"),
        ("FLOW_FILE", "flow.txt"),
        ("CC_MODE", seed % 2 * 2 + 1),
        ("VAR_WIN", 1),
        ("MULTI_RATE", 0),
    ]
    scenario = ns.read_scenario(saved("config.txt", config))
    topology, graph = scenario.topology, scenario.traffic[0].graph
    assert list(topology.nodes) == homes.tolist()
    found = [topology.node_links.get(x, topology.node_link).gbytes_per_s for x in range(hosts)]
    assert found == (speeds / 8).tolist()
    assert np.array_equal(
        [graph.source, graph.destination, graph.bytes], [source, destination, size]
    )
    assert graph.cycle == pytest.approx(start_ns * scenario.clock_ghz, abs=0.51)
    assert ns.read_scenario(write("a.toml", ns.to_toml(scenario))).to_dict() == scenario.to_dict()
