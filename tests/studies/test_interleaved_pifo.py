"""The study of interleaved PIFOs."""

from tests.support.studies import quick


def test_interleaving_removes_the_worst_case_of_spreading_and_keeps_priorities(tmp_path):
    study = quick("interleaved_pifo", tmp_path)
    spread, *interleaved = study.table("errors", order="in step")["max_packets"]
    assert spread > 1000 / 2  # of the order of the buffer
    assert max(interleaved) < spread / 10
    assert study.table("gain_at_64_ranges", order="independent")["max"] > 1

    top = study.table("flows", priority=0)
    mean = dict(zip(top["scheduler"], top["mean_cycles"], strict=True))
    assert mean["ideal PIFO"] < mean["interleaved"] < mean["spread"] < mean["FIFO"] / 2
