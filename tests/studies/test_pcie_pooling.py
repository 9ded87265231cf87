"""Borrowed links follow Amdahl's law, and cost their owners nothing if those go first."""

import pytest

from tests.support.studies import quick


def test_borrowing_nears_the_ideal_and_priority_shields_the_lenders(tmp_path):
    study = quick("pcie_pooling", tmp_path)
    rows = study.table("speed_up")
    ideal = 1 / (1 - rows["transfer_share"] + rows["transfer_share"] / rows["links"])
    assert (rows["simulated"] <= ideal + 1e-9).all()
    assert rows["simulated"] == pytest.approx(ideal, rel=0.1)

    in_turns, owner_first = study.groups("lenders", "sharing").values()
    assert in_turns["lender_slowdown"] == pytest.approx(2, rel=0.1)
    assert owner_first["lender_slowdown"] == pytest.approx(1, rel=0.05)
    left_over = 1 - owner_first["own_use_percent"] / 100
    assert owner_first["transfer_speed_up"] == pytest.approx(5 * left_over, rel=0.1)
