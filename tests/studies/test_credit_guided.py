"""The study of pacing on a wafer."""

from tests.support.studies import quick


def test_pacing_moves_the_wait_from_the_network_to_the_source(tmp_path):
    study = quick("credit_guided", tmp_path)
    rows = study.groups("pacing", "scheme")
    bare = rows["no pacing"]
    for paced in (rows["stride 4"], rows["credit-guided, defaults"]):
        assert paced["network_p99_cycles"] < 0.8 * bare["network_p99_cycles"]
        assert paced["whole_p99_cycles"] > bare["whole_p99_cycles"]
    inner_cores_flits = 2 * 7 * 32
    assert rows["stride 4"]["step_cycles"] > 500 + 4 * (inner_cores_flits - 2)
    # Hops that all took 10% longer would keep 1 / 1.1 of the throughput, and only some do.
    assert study.table("tail", scheme="no pacing")["kept_percent"].min() > 100 / 1.1
