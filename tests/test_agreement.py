"""The hardest rows of the agreement table. `make agreement` runs them all."""

from pathlib import Path

import pytest

import nocsim as ns
from bench.agreement import TOLERANCE, measure, reference_rows

USER_CONFIG = Path(__file__).parents[2] / "shared/data/user-configs/cnsim_fig6_8x8.cfg"
ROWS = [row for row in reference_rows() if row.role in ("high", "overload")]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row.case}-{row.role}")
@pytest.mark.slow
def test_booksim_agrees(row):
    assert measure(row, packets=60_000) == pytest.approx(row.booksim, rel=TOLERANCE[row.role])


@pytest.mark.skipif(not USER_CONFIG.exists(), reason="it is not part of the project")
def test_a_published_config_runs_unchanged():
    assert ns.run(ns.read_scenario(USER_CONFIG)).latency.mean == pytest.approx(38.05, rel=0.02)
