"""Stalls and occupancy, against closed forms and Little's law."""

import numpy as np
import pytest

import nocsim as ns
from tests.support.short_runs import HEAD_WAIT, flow, lone_latency, round_trip, run, two_dies

STALLS = ns.Telemetry(stalls=True)
LINE = ns.Mesh(shape=(3,))
pytestmark = pytest.mark.filterwarnings("ignore::nocsim.NocsimWarning")


def test_lone_packets_never_stall():
    result = run(LINE, flow(1e-4, destination=2), cycles=200_000, telemetry=STALLS)
    assert result.latency.max == lone_latency([1, 1])
    assert set(result.stalls.values()) == {0}


def test_a_lone_packet_fills_each_buffer_for_its_pipeline():
    """Each flit is there in the cycle of its arrival, and for as long again as its head waits."""
    result = run(LINE, flow(1e-4, destination=2), cycles=200_000, telemetry=STALLS)
    links, stalls = result.tables.links, result.telemetry.link_stalls
    assert links.window_flits.sum() > 0
    assert (stalls.buffered == links.window_flits * (1 + HEAD_WAIT)).all()
    assert (stalls.fullest == (links.window_flits > 0) * (1 + HEAD_WAIT)).all()


def test_a_shallow_buffer_stalls_for_the_rest_of_each_round_trip():
    link, one_vc = ns.Link(latency_cycles=10, buffer_flits=5), ns.Router(vcs=1, buffer_flits=16)
    result = run(two_dies(link), flow(1, flits=50_000), cycles=20_000, warmup=200_000, seed=3,
                 router=one_vc, telemetry=STALLS)  # fmt: skip
    stalls, sent = result.hot_links(1)[0].stalls, result.hot_links(1)[0].flits
    assert sent > 0
    assert stalls["no_credit"] / sent == pytest.approx((round_trip(10) - 5) / 5, rel=0.01)
    assert stalls["no_vc"] == stalls["lost_switch"] == stalls["link_busy"] == 0


def test_a_narrow_link_is_busy_between_its_flits():
    link, one_vc = ns.Link(flits_per_cycle=0.25), ns.Router(vcs=1, buffer_flits=16)
    result = run(two_dies(link), flow(1, flits=200), router=one_vc, telemetry=STALLS)
    hottest = result.hot_links(1)[0]
    assert hottest.stalls["link_busy"] / hottest.flits == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("queueing", ["input", "output"])
@pytest.mark.parametrize(("vcs", "cause"), [(1, "no_vc"), (2, "lost_switch")])
def test_one_of_two_long_packets_always_waits(queueing, vcs, cause):
    flows = [flow(2, flits=300, source=source, destination=1) for source in (0, 2)]
    router = ns.Router(vcs=vcs, buffer_flits=16, queueing=queueing)
    result = run(LINE, flows, cycles=10_000, warmup=3000, router=router, telemetry=STALLS)
    nodes = result.telemetry.node_stalls
    assert getattr(nodes, cause)[1] >= 0.9 * 10_000
    assert nodes.no_credit[1] == nodes.link_busy[1] == 0
    assert (nodes.queued[1] > 0) == (queueing == "output")
    assert nodes.no_vc[[0, 2]].sum() == nodes.lost_switch[[0, 2]].sum() == 0


@pytest.mark.parametrize("scheduler", [ns.RoundRobin(), ns.Pifo(rank="oldest_first")])
def test_stalls_are_all_the_time_that_packets_lose(scheduler):
    """With one flit to a packet and to a buffer, no flit waits unseen behind another."""
    result = run(
        ns.Mesh(shape=(4, 4)),
        ns.Uniform(load=0.15, packet_flits=1),
        warmup=0,
        cycles=40_000,
        router=ns.Router(vcs=3, buffer_flits=1),
        scheduler=scheduler,
        telemetry=ns.Telemetry(stalls=True, packets=True),
    )
    packets = result.telemetry.packets
    alone = np.array([lone_latency([1] * hops, flits=1) for hops in range(7)])
    lost = (packets.arrived - packets.created - alone[packets.hops])[packets.created < 40_000]
    assert lost.min() == 0
    assert sum(result.stalls.values()) == pytest.approx(lost.sum(), rel=0.003)
    queued = (packets.injected - packets.created)[packets.injected < 40_000]
    assert result.stalls["source_queue"] == queued.sum()
