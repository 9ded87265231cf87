"""Figures by class and by flow, in Python, in a file and on the command line."""

import json

import numpy as np
import pytest

import nocsim as ns
from nocsim.results.derived import jain_index
from nocsim.ui.cli import invoke

SCENARIO = ns.Scenario(
    topology=ns.Mesh(shape=(3, 2)),
    router=ns.Router(queueing="output"),
    scheduler=ns.SpPifo(rank="edf"),
    traffic=[
        ns.Uniform(name="bulk", load=0.4),
        ns.Flow(name="video", source=2, destination=3, load=0.2, deadline_cycles=28),
    ],
    run=ns.Run(measure_cycles=4000),
)


@pytest.fixture(scope="module")
def result():
    return ns.run(SCENARIO)


@pytest.fixture
def report(result, tmp_path, capsys):
    def printed(*flags, result=result):
        result.save(tmp_path / "out.h5")
        assert invoke(["report", str(tmp_path / "out.h5"), *flags]) == 0
        return capsys.readouterr().out

    return printed


@pytest.mark.parametrize(
    ("rates", "index"), [([3, 3, 3], 1), ([5, 0, 0, 0], 1 / 4), ([1, 3], 0.8), ([0, 0], None)]
)
def test_jains_index(rates, index):
    assert jain_index(np.array(rates)) == pytest.approx(index)


def test_the_flows_add_up_to_their_classes(result):
    named = [(flow.traffic_class, flow.source) for flow in result.flows]
    assert named == [*(("bulk", node) for node in range(6)), ("video", 2)]
    for name, whole in result.classes.items():
        flows = [flow for flow in result.flows if flow.traffic_class == name]
        packets = [flow.latency.packets for flow in flows]
        assert sum(packets) == whole.latency.packets
        mean = np.average([flow.latency.mean for flow in flows], weights=packets)
        assert mean == pytest.approx(whole.latency.mean)
        assert max(flow.latency.max for flow in flows) == whole.latency.max
        assert sum(flow.share for flow in flows) == pytest.approx(whole.share, abs=0.002)
    assert result.flows[-1].missed_deadlines == result.classes["video"].missed_deadlines > 0
    assert result.flows[0].missed_deadlines is result.classes["bulk"].missed_deadlines is None


def test_they_survive_a_file(result, tmp_path):
    result.save(tmp_path / "out.h5")
    stored = ns.load(tmp_path / "out.h5")
    assert stored.scenario == SCENARIO
    assert stored.rank_error.packets > 0
    assert stored.to_dict() == result.to_dict()
    assert [x.to_dict() for x in stored.flows] == [x.to_dict() for x in result.flows]


def test_the_report_lists_flows_only_if_asked(result, report):
    assert "from node" not in report()
    text = report("--flows")
    assert text.count("bulk from node") == 6
    assert f"; {result.flows[-1].missed_deadlines:,} late" in text.splitlines()[-1]
    assert "rank error" in text
    assert "flows" not in json.loads(report("--json"))
    assert json.loads(report("--flows", "--json"))["flows"] == [x.to_dict() for x in result.flows]


def test_too_many_flows_are_not_recorded(result, report):
    without = ns.run(SCENARIO.with_settings({"run.most_flows": 6}))
    assert (without.flows, without.jain_index) == ([], None)
    assert without.latency.mean == result.latency.mean
    assert "raise run.most_flows" in report("--flows", result=without)
