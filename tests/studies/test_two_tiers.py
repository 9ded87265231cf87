import numpy as np
import pytest

from tests.support.studies import quick


@pytest.fixture(scope="module")
def placements(tmp_path_factory):
    study = quick("two_tiers", tmp_path_factory.mktemp("study"))
    return list(study.groups("steps", "placement").values())


def test_every_doubling_of_the_domain_shortens_the_step(placements):
    for rows in placements:
        assert (np.diff(rows["step_ms"]) < 0).all()


def test_the_heavier_groups_belong_inside_a_domain(placements):
    tensor, data = (rows["step_ms"] for rows in placements)
    assert (tensor[1:-1] < data[1:-1]).all()
    assert tensor[[0, -1]] == pytest.approx(data[[0, -1]], rel=0.01)


def test_all_reduces_run_at_the_rate_of_their_tier(placements):
    sent_bytes = 4 * 2 * (3 / 4) * 2 * 2048**2
    outside, *_, inside = placements[0]["tensor_ms"]
    assert outside == pytest.approx(sent_bytes / 50e6, rel=0.05)
    assert sent_bytes / 900e6 < inside < outside / 5
