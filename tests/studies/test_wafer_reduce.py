"""The study of reduce on a wafer."""

import numpy as np

from tests.support.studies import quick


def test_the_chain_keeps_to_its_formula_and_wins_only_on_long_vectors(tmp_path):
    rows = quick("wafer_reduce", tmp_path).groups("reduce", "algorithm")
    formula = rows["chain"]["wavelets"] + (2 * 2 + 2) * (64 - 1)
    assert rows["chain"]["model_cycles"].tolist() == formula.tolist()
    chain, tree, grid = (rows[name]["time_cycles"] for name in ("chain", "tree", "2d"))
    assert np.allclose(chain, formula, rtol=0, atol=1)
    assert max(tree[0], grid[0]) < chain[0] / 3
    assert chain[-1] < tree[-1] / 2
    assert all(abs(each["excess_percent"]).max() < 20 for each in rows.values())
