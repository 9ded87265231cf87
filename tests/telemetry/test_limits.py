"""The report names the place and the cause of a planted bottleneck."""

import re

import pytest

import nocsim as ns
from tests.support.short_runs import run

pytestmark = [
    pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning"),
    pytest.mark.parametrize("telemetry", [ns.Telemetry(), ns.Telemetry(stalls=True)]),
]
DEEP = ns.Router(buffer_flits=8)
BETWEEN_DIES = r"die\((\d),0\):\(\d,\d\) -> die\((?!\1)\d,0\):\(\d,\d\)"


def two_meshes(link, telemetry):
    package = ns.Package(die=ns.Mesh(shape=(4, 4)), grid=(2, 1), link=link)
    return run(package, ns.Uniform(load=0.2), router=DEEP, telemetry=telemetry)


def test_a_narrow_link(telemetry):
    result = two_meshes(ns.Link(flits_per_cycle=0.25), telemetry)
    assert re.search(rf"limited by +bandwidth: {BETWEEN_DIES} .* narrow: .* 0\.25", str(result))
    hottest = result.hot_links(1)[0]
    assert str(hottest) == result.limit
    if telemetry.stalls:
        assert hottest.stalls["link_busy"] > 10 * hottest.stalls["no_credit"]


def test_shallow_buffers_on_a_long_link(telemetry):
    result = two_meshes(ns.Link(latency_cycles=20, buffer_flits=2), telemetry)
    assert re.search(
        rf"limited by +credits: {BETWEEN_DIES} .* hold 2 flits and need 43", str(result)
    )
    if telemetry.stalls:
        stalls, long = result.telemetry.link_stalls, result.tables.links.buffer_flits == 2
        assert stalls.no_credit[long].min() > 10 * stalls.lost_switch[long].max()
        assert re.search(r"stalls +\d+% .* most at die", str(result))


@pytest.mark.parametrize("load", [0.03, 0.2])
def test_a_hotspot(telemetry, load):
    traffic = [ns.Hotspot(destinations=[27], load=load), ns.Uniform(load=0.05)]
    result = run(ns.Mesh(shape=(8, 8)), traffic, router=DEEP, telemetry=telemetry)
    assert re.search(r"limited by +hotspot: node 27 .* \(3,3\) -> node 27", str(result))


def test_a_network_with_room_has_no_limit(telemetry):
    result = run(ns.Mesh(shape=(4, 4)), telemetry=telemetry)
    assert result.limit is None
    assert re.fullmatch(r"\S+ -> \S+ is \d+% used", str(result.hot_links(1)[0]))
