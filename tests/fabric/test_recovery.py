"""Recovery makes losses good, and costs little where there are none."""

import numpy as np
import pytest

import nocsim as ns
from bench.recovery import SPRAYED, with_losses
from tests.support.fabrics import SWITCH, assert_accounted_for, leaves, messages, paused, run, star
from tests.support.message_runs import quietly
from tests.support.random_fabrics import runnable_fabrics
from tests.support.sampling import sampled

SCHEMES = [ns.Selective(), ns.GoBackN()]
BARE = SPRAYED.with_settings({"traffic.recovery": None})


def too_late(scenario):
    link = scenario.topology.blueprint().edges[0].tolist()
    return scenario.replace(changes=ns.Failure(start_cycle=10**8, links=[link]))


@pytest.fixture(scope="module")
def lossless():
    return quietly(BARE)


def test_a_failure_after_the_end_leaves_a_sprayed_all_reduce_as_it_is(lossless):
    result = quietly(too_late(BARE))
    assert result.congestion.packets_reordered > 10_000
    assert result.completion_cycles == lossless.completion_cycles


@pytest.mark.parametrize("scenario", sampled(runnable_fabrics(range(100, 140), changes=[])))
def test_a_failure_that_never_happens_delays_no_message(scenario):
    assert np.array_equal(
        quietly(too_late(scenario)).messages.done, quietly(scenario).messages.done
    )


def test_selective_recovery_does_not_take_reordering_for_loss(lossless):
    result = quietly(SPRAYED)
    assert result.congestion.packets_resent < result.congestion.packets_reordered / 1000
    assert result.completion_cycles < 1.02 * lossless.completion_cycles


@pytest.mark.parametrize("seed", sampled(range(8)))
def test_spraying_with_one_packet_in_ten_thousand_lost(lossless, seed):
    result = with_losses(1e-4, seed)
    assert result.completion_cycles < 1.1 * lossless.completion_cycles
    assert result.congestion.packets_resent <= 3 * result.packets.lost + 10


@pytest.mark.parametrize("recovery", SCHEMES)
@pytest.mark.parametrize(("ack_flits", "every"), [(None, 128), (8, 8)])
def test_acknowledgements_are_coalesced(recovery, ack_flits, every):
    """Each link carries one message's data and the other's acknowledgements."""
    recovery = recovery.replace(ack_flits=ack_flits)
    result = run(star(2), messages([0, 1], [1, 0], 25_600, recovery=recovery))
    assert result.classes["feedback"].latency.packets == 2 * 25_600 / every
    assert result.completion_cycles == pytest.approx(25_600 * (1 + 1 / every), rel=0.002)


@pytest.mark.parametrize("loss_rate", [0.002, 0.05])
def test_only_what_is_lost_is_sent_again(loss_rate):
    result = run(star(2, ns.Link(latency_cycles=20, loss_rate=loss_rate)), messages(0, 1, 80_000))
    lost, sent = result.tables.classes.packets_lost[0], result.tables.classes.packets_injected[0]
    chance = 1 - (1 - loss_rate) ** 2
    assert lost == pytest.approx(sent * chance, abs=4 * np.sqrt(sent * chance))
    assert lost <= result.congestion.packets_resent <= lost + 3
    assert result.completion_cycles == pytest.approx(80_000 / (1 - chance), rel=0.03)
    assert_accounted_for(result)


@pytest.mark.parametrize("recovery", SCHEMES)
@pytest.mark.parametrize("pacing", [None, ns.Window(flits=9), ns.Grants(), ns.Hpcc()])
def test_messages_arrive_when_data_and_feedback_are_both_often_lost(recovery, pacing):
    traffic = messages([1, 2, 3], 0, [1, 30, 4001], recovery=recovery, pacing=pacing)
    result = run(star(4, ns.Link(loss_rate=0.1)), traffic)
    assert result.status == "completed"
    assert result.tables.classes.packets_lost.all()


@pytest.mark.parametrize("start", range(90, 135, 5))
def test_a_failure_that_meets_the_last_packets_of_a_message(start):
    """The message may be sent whole, and its source done with it, before recovery begins."""
    failure = ns.Failure(start_cycle=start, stop_cycle=200, links=[(2, 3)], reroute_cycles=5000)
    result = run(ns.Mesh(shape=(4,)), messages(0, 3, 100), ns.Router(), changes=failure)
    assert result.completion_cycles < 1000
    assert result.congestion.packets_resent >= result.tables.classes.packets_lost[0]


def test_go_back_n_does_not_repeat_a_burst_that_always_loses_its_first_packet(monkeypatch):
    """By two ports a later packet gets ahead, and takes the only room."""
    monkeypatch.setattr("nocsim.engine.control.completion.MAX_CYCLES", 100_000)
    link = ns.Link(
        latency_cycles=40, flits_per_cycle=2.5, pfc=ns.Pfc(pause_flits=1, headroom_flits=0)
    )
    line = ns.Mesh(shape=(2,), link=link, node_link=ns.Link(flits_per_cycle=6, buffer_flits=30))
    traffic = messages(1, 0, 12, recovery=ns.GoBackN(timeout_cycles=200))
    result = run(line, traffic, SWITCH.replace(vcs=1), endpoint=ns.Endpoint(ports=2))
    assert result.status == "completed"
    assert result.packets.lost > 0


def test_a_long_queue_is_not_taken_for_loss():
    """Sixteen nodes send single packets to one, and wait some fifty round trips for it."""
    sources = np.tile(1 + np.arange(16), 50)
    bare, recovered = (
        run(star(17, paused(5, pause_flits=200)), messages(sources, 0, 4, recovery=x))
        for x in (None, ns.Selective())
    )
    assert recovered.completion_cycles < 1.05 * bare.completion_cycles


@pytest.mark.parametrize("own", [{"recovery": ns.GoBackN()}, {"pacing": ns.Hpcc()}])
def test_what_needs_one_path_has_one_unless_spraying_is_asked_for(own):
    traffic = messages([0, 1], [4, 5], 2000, **own)
    default, ecmp, spray = (
        run(leaves(2, 4, 4), traffic, SWITCH, routing=ns.Auto(paths=x))
        for x in (None, "ecmp", "spray")
    )
    assert default.congestion.packets_reordered == 0 < spray.congestion.packets_reordered
    assert (default.tables.links.flits > 1000).sum() == (ecmp.tables.links.flits > 1000).sum() <= 4


def test_a_table_without_a_kind_is_selective():
    scenario = BARE.with_settings({"traffic.recovery.timeout_cycles": 900})
    assert scenario.traffic[0].recovery == ns.Selective(timeout_cycles=900)
