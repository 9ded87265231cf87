import json
from pathlib import Path

import pytest
from scipy.stats import binom

from tests.support.studies import quick

TRACE = Path(__file__).parents[3] / "shared/data/infinitehbd/fault_trace.json"


def stranded(study):
    rows = study.table("stranded")
    return dict(zip(rows["design"], rows["ours_percent"], strict=True))


def write_trace(path, servers, end_day):
    events = [
        {"node_id": server, "event_time": day, "event_type": kind}
        for server in range(servers)
        for day, kind in ((1, "fault_start"), (end_day, "fault_end"))
    ]
    path.write_text(json.dumps(events))
    return path


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return quick("khop_ring", tmp_path_factory.mktemp("study"))


def test_fixed_domains_strand_what_the_binomial_predicts(study):
    for design, nodes in ("NVL-72", 18), ("TPUv4 blocks", 8), ("TPUv4 cubes", 16):
        left = sum(binom.pmf(x, nodes, 0.0117) * ((nodes - x) % 8) for x in range(nodes))
        assert stranded(study)[design] == pytest.approx(100 * left / nodes, rel=0.2)


def test_the_ring_strands_less_than_one_job_and_costs_least(study):
    assert 0 < stranded(study)["K-hop ring"] < 100 * 32 / 2880
    cost = study.table("cost")
    assert cost["gpu_gbytes_per_s"].tolist() == [800, 900, 300]
    assert cost["ours_dollars"] == pytest.approx([3.28, 10.63, 5.22], abs=0.01)


def test_only_a_ring_that_can_skip_a_node_keeps_its_speed(study):
    whole, closed, plain = study.groups("all_reduce", "ring").values()
    assert 1 < whole["time_us"][-1] / whole["bound_us"][-1] < 1.3
    assert closed["time_us"] == pytest.approx(whole["time_us"], rel=0.01)
    assert plain["time_us"][-1] > 2 * plain["bound_us"][-1]


@pytest.mark.skipif(not TRACE.exists(), reason="needs the sample files in ../shared")
def test_the_published_trace_strands_the_published_shares(tmp_path):
    found = stranded(quick("khop_ring", tmp_path, "--trace", TRACE))
    assert found["K-hop ring"] == pytest.approx(0.53, abs=0.1)
    assert found["NVL-72"] == pytest.approx(10.04, abs=0.3)
    assert found["TPUv4 blocks"] == pytest.approx(7.56, abs=0.8)


def test_a_trace_of_one_fault_strands_at_most_two_blocks(tmp_path):
    trace = write_trace(tmp_path / "faults.json", servers=1, end_day=100)
    found = stranded(quick("khop_ring", tmp_path, "--trace", trace))
    assert 0 < found["TPUv4 blocks"] <= 100 * 2 * 28 / 2880


@pytest.mark.parametrize(
    ("servers", "end_day", "words"),
    [(401, 2, "401 servers"), (1, 1, "lasts any time"), (0, 2, "one or more events")],
)
def test_a_trace_that_cannot_be_replayed_is_refused(tmp_path, capsys, servers, end_day, words):
    trace = write_trace(tmp_path / "faults.json", servers, end_day)
    with pytest.raises(SystemExit, match="2"):
        quick("khop_ring", tmp_path, "--trace", trace)
    assert words in capsys.readouterr().err
