"""Nothing is lost, but the schemes differ in their queues and in whom else they hold up."""

import pytest

from tests.support.studies import quick


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return quick("lossless_ethernet", tmp_path_factory.mktemp("study"))


def test_pauses_hold_up_bystanders_and_hpcc_avoids_them(study):
    assert not study.table("congestion")["lost_packets"].any()
    credited, pfc, dcqcn, hpcc = study.groups("congestion", "scheme", workload="incast").values()
    for bare in credited, pfc:
        assert bare["slowest_us"] == pytest.approx(bare["line_rate_us"], rel=0.01)
    assert pfc["pauses"] > hpcc["pauses"] == 0
    assert hpcc["mean_queue_bytes"] < dcqcn["mean_queue_bytes"] < pfc["mean_queue_bytes"]
    assert hpcc["bystander_p99_us"] < credited["bystander_p99_us"] < pfc["bystander_p99_us"]


def test_a_burst_has_left_before_any_feedback_comes(study):
    _, pfc, *paced = study.table("congestion", workload="bursts")["peak_queue_bytes"]
    assert paced == pytest.approx([pfc, pfc], rel=0.05)


def test_hashes_collide_and_spraying_needs_a_tolerant_receiver(study):
    tolerant, strict = study.groups("routing", "receiver").values()
    ecmp, spray, adaptive = tolerant["line_rate_percent"]
    assert ecmp < 50 < spray < adaptive
    assert strict["resent_packets"][0] == 0 < strict["resent_packets"][1]
    assert strict["line_rate_percent"][1] < spray / 2
