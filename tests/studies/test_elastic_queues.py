"""Engines multiply a queue's rate until its feed, its link or its fences limit it."""

import pytest

from tests.support.studies import quick


def test_engines_help_until_something_else_limits(tmp_path):
    small, fenced, mixed, large = quick("elastic_queues", tmp_path).groups("rates", "case").values()
    assert small["engines"].tolist() == [1, 4, 256]
    assert small["messages_per_us"] == pytest.approx([1 / 0.195, 4 / 0.195, 56.5], rel=0.05)
    assert (fenced["messages_per_us"] < small["messages_per_us"]).all()
    assert large["messages_per_us"][-1] == pytest.approx(50_000 / 4096, rel=0.02)

    # A request overtakes only a longer one, and only with an engine of its own.
    assert not small["held_percent"].any()
    assert 0 == mixed["mean_hold_us"][0] < mixed["mean_hold_us"][1] < mixed["mean_hold_us"][2]
