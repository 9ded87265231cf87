"""The study of probes in a package."""

from tests.support.studies import quick


def test_probes_find_the_planted_link_and_latency_probes_are_the_cheap_ones(tmp_path):
    study = quick("chiplet_probing", tmp_path)
    rows = study.groups("detection", "fault", window=16)
    assert rows["none"]["alarms_percent"].tolist() == [0]
    assert rows["slow"]["hits_percent"].tolist() == [100]
    assert rows["congested"]["hits_percent"].tolist() == [100]
    latency, bandwidth = study.table("overhead")["read_slowdown_percent"]
    assert abs(latency) < 5
    assert bandwidth > 50
