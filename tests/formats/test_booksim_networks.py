"""BookSim's further topologies, routing functions and patterns."""

import pytest

import nocsim as ns
from nocsim.io import read_scenario
from nocsim.io.booksim.routing import FUNCTIONS

pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")

BLOCKS = "k = 4; c = 4; x = 4; y = 4; xr = 2; yr = 2;"
NETWORKS = {
    "mesh": "k = 4;",
    "torus": "k = 4;",
    "cmesh": BLOCKS,
    "fattree": "k = 2; n = 3;",
    "fly": "k = 2; n = 3;",
    "flatfly": BLOCKS,
    "dragonflynew": "k = 2; n = 1;",
}


def config(topology, more="", function=None):
    function = function or next(iter(FUNCTIONS[topology]))
    return (
        f"topology = {topology}; {NETWORKS[topology]} routing_function = {function}; num_vcs = 4; "
        f"injection_rate = 0.05; sample_period = 100; {more}"
    )


@pytest.mark.parametrize(
    ("topology", "function"), [(name, each) for name in NETWORKS for each in FUNCTIONS[name]]
)
def test_each_routing_function_runs_and_survives_conversion(write, topology, function):
    scenario = read_scenario(write("a.cfg", config(topology, function=function)))
    result = ns.run(scenario)
    assert result.packets.delivered == result.packets.injected > 0
    assert ns.run(ns.Scenario.from_dict(scenario.to_dict())).digest == result.digest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            config("cmesh"),
            ns.ConcentratedMesh(
                shape=(4, 4), concentration=(2, 2), express=True, cycles_per_pitch=1
            ),
        ),
        (
            config("cmesh", "use_noc_latency = 0;", "xy_yx_no_express"),
            ns.ConcentratedMesh(shape=(4, 4), concentration=(2, 2)),
        ),
        (
            config("mesh", "network_count = 2;"),
            ns.Planes(plane=ns.Mesh(shape=(4, 4)), count=2),
        ),
        (config("fly", "k = 144; n = 1;"), ns.Butterfly(arity=144, stages=1)),
        (
            config("flatfly", "k = 8; n = 1; c = 8; y = 2; yr = 4; limit = 64;"),
            ns.FlattenedButterfly(
                shape=(8,), floor=(4, 2), concentration=(2, 4), cycles_per_pitch=1
            ),
        ),
        (
            config("dragonflynew", "k = 4;"),
            ns.Dragonfly(
                routers_per_group=8,
                nodes_per_router=4,
                global_links=4,
                link=ns.Link(latency_cycles=10),
                global_link=ns.Link(latency_cycles=100),
            ),
        ),
    ],
)
def test_topologies(write, text, expected):
    assert read_scenario(write("a.cfg", text)).topology.to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (config("cmesh", "xr = 1;"), "c = 4, but xr = 1 and yr = 2 make 2 nodes a router"),
        (config("cmesh", "n = 3;"), "n = 3, but a cmesh has two dimensions"),
        (config("cmesh", "y = 2;"), "x = 4 and y = 2, but a cmesh is k by k routers"),
        (config("cmesh", "x = 8;"), "x = 8 and y = 4, but a cmesh is k by k routers"),
        (config("flatfly", "y = 2;"), "y = 2, but 16 routers in rows of x = 4 make 4 rows"),
        (config("flatfly", "x = 5;"), "x = 5, but rows of that length do not hold 16 routers"),
        (config("flatfly", "k = 400;"), "c = 4, but with k and n a router has 802 ports"),
        (config("flatfly", "limit = 32;"), "limit = 32, but nocsim uses all 64 nodes"),
        (config("flatfly", "num_vcs = 3;", "ugal_xyyx"), "num_vcs = 3, but routing_function ="),
        (config("flatfly", "", "ugal_pni"), "topology = flatfly: routing_function = ugal_pni, but"),
        (config("fly", "k = 200;"), "k = 200, but it should be a whole number from 2 to 170"),
        (config("mesh", "traffic = taper64;"), "traffic = taper64, but taper64 needs 64 nodes"),
        (config("mesh", "traffic = background;"), "traffic = background, but it should read"),
        (config("mesh", "traffic = bad_dragon;"), "traffic = bad_dragon, but k = 4 makes groups"),
        (config("mesh", "traffic = badperm_yarc(5);"), "traffic = badperm_yarc(5), but k = 5 and"),
        (config("dragonflynew", "n = 2;"), "n = 2, but a dragonfly's groups have one dimension"),
        (config("dragonflynew", "num_vcs = 2;", "ugal"), "num_vcs = 2, but routing_function ="),
    ],
)
def test_refusals(write, refusal, text, expected):
    assert refusal(read_scenario, write("a.cfg", text)).startswith(expected)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (config("cmesh", "x = 2; y = 2;"), "x = 2 and y = 2 do not size a cmesh"),
        (config("cmesh", "k = 5;"), "BookSim miswires"),
        (config("cmesh", "k = 8;", "xy_yx"), "does not overshoot"),
        (config("torus", "", "valiant"), "BookSim leaves undefined"),
    ],
)
def test_booksims_faults_are_named(write, text, note):
    with pytest.warns(ns.NocsimWarning, match=note):
        read_scenario(write("a.cfg", text))


@pytest.mark.parametrize(
    ("topology", "traffic", "pattern", "fields"),
    [
        ("mesh", "diagonal", ns.Diagonal, {}),
        ("mesh", "asymmetric", ns.Asymmetric, {}),
        ("mesh", "background({{0,5}})", ns.Background, {"excluded": (0, 5)}),
        ("cmesh", "taper64", ns.Taper, {"row_nodes": 8}),
        ("cmesh", "tornado", ns.Tornado, {"shape": (8, 8)}),
        ("flatfly", "badperm_yarc", ns.RowToColumn, {"row_nodes": 8}),
        ("dragonflynew", "bad_dragon", ns.NextGroup, {"row_nodes": 8}),
    ],
)
def test_patterns(write, topology, traffic, pattern, fields):
    (read,) = read_scenario(write("a.cfg", config(topology, f"traffic = {traffic};"))).traffic
    assert read.to_dict() == pattern(load=0.05, packet_flits=1, **fields).to_dict()


@pytest.mark.filterwarnings("error::nocsim.NocsimWarning")
def test_the_cure_for_an_oblong_cmesh_makes_one(write):
    square = read_scenario(write("a.cfg", config("cmesh", function="dor_no_express")))
    routers, _, nodes = square.with_settings({"topology.shape": [4, 2]}).topology.size()
    assert (routers, nodes) == (8, 32)
