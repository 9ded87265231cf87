import pytest

from tests.support.studies import quick


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return quick("sparse_tree", tmp_path_factory.mktemp("study"))


def test_the_tree_reaches_further_at_the_cost_of_two_tiers(study):
    parts = study.table("parts")
    assert parts["nodes"].tolist() == [64 * 32, 13 * 16 * 32, 13 * 16 * 32]
    assert parts["transceivers_per_node"].tolist() == [2, 2, 4]
    leaf_spine, tree, clos = parts["node_dollars"]
    assert leaf_spine == tree
    assert 1 / 2 <= tree / clos <= 3 / 5


def test_jobs_placed_by_group_lose_nothing(study):
    assert study.table("collectives", placement="by group")["ratio"] == pytest.approx(1, abs=0.02)


def test_between_two_groups_the_tree_has_fewer_hops_but_less_bandwidth(study):
    rows = study.table("collectives", placement="two groups", collective="ring all-reduce")
    small, large = rows["ratio"]
    assert 3 / 5 < small < 1 < large
