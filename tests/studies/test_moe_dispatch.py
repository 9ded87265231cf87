"""Barriers weigh most on small batches, and a hot expert favours tensor parallelism."""

import pytest

from tests.support.studies import quick


def test_flags_beat_barriers_and_put_off_tensor_parallelism(tmp_path):
    study = quick("moe_dispatch", tmp_path)
    # Its four rounds reach 1, 2, 4 and 8 ranks on, and the last two always leave the leaf.
    assert 2 * 2.5 + 2 * 0.929 < study.table("one_barrier")["time_us"][0] < 4 * 2.6

    exchange = study.groups("exchange", "scheme")
    small, large = exchange["flags"]["saved_percent"]
    assert small > large > 0
    assert exchange["flags"]["time_us"].min() > 2 * 2.5
    far_first = exchange["flags, far first"]["time_us"]
    assert far_first == pytest.approx(exchange["flags"]["time_us"], abs=2.5 - 0.929)

    layer = study.groups("layer", "scheme")
    even, hot = layer["flags"]["time_us"]
    assert even < layer["tensor parallel"]["time_us"][0] < hot
    with_barriers, with_flags, _ = study.table("tensor_parallel_wins")["from_imbalance"]
    assert 1 < with_barriers < with_flags
