"""A static all-gather goes at its slowest channel's pace, and a stealing one at their sum."""

import pytest

from tests.support.studies import quick


def test_timestamps_show_the_channels_and_stealing_fills_them(tmp_path):
    study = quick("channel_balance", tmp_path)
    channels = study.table("channels")
    assert channels["seen_gbytes_per_s"] == pytest.approx(
        channels["planted_gbytes_per_s"], rel=0.02
    )

    static, stealing = study.groups("all_gather", "policy").values()
    assert static["slowest_gbytes_per_s"].tolist() == [50, 25]
    assert static["bus_gbytes_per_s"] == pytest.approx([4 * 50, 4 * 25], rel=0.05)
    assert stealing["bus_gbytes_per_s"] == pytest.approx([4 * 50, 4 * 37.5], rel=0.05)
    assert static["imbalance_percent"] == pytest.approx([0, 50], abs=2)
    assert stealing["imbalance_percent"].max() < 10
