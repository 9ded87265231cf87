import runpy
from itertools import combinations

import numpy as np
import pytest

from tests.support.studies import FOLDER, quick


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return quick("optical_schedule", tmp_path_factory.mktemp("study"))


def test_the_plan_is_no_slower_than_never_or_always(study):
    for table in study.tables:
        never, always, planned = (x["time_us"] for x in study.groups(table, "policy").values())
        assert (planned <= np.minimum(never, always)).all()
        assert set(never < always) == {True, False}


def test_a_large_buffer_gains_by_switching_only_sometimes(study):
    never, always, planned = study.table("by_size", bytes=10_240_000)["time_us"]
    assert planned < always < never


def test_each_switch_stops_the_network_for_its_whole_time(study):
    rows = study.table("by_delay", policy="always")
    assert np.diff(rows["time_us"]) == pytest.approx(3 * np.diff(rows["switch_us"]), abs=0.5)


@pytest.mark.parametrize("switch_us", [0.1, 3, 10, 100])
def test_the_programme_finds_the_best_of_all_schedules(switch_us):
    def model_us(switches):
        shared = [2 ** (t - max(x for x in (0, *switches) if x <= t)) for t in range(6)]
        steps = [0.5 + hops * (10 / 2 ** (t + 1) + 0.5) for t, hops in enumerate(shared)]
        return sum(steps) + switch_us * len(switches)

    best = min(model_us(x) for count in range(6) for x in combinations(range(1, 6), count))
    harvest = runpy.run_path(str(FOLDER / "optical_schedule.py"))["harvest"]
    time_us, schedule = harvest(6, 1_000_000, switch_us)["planned"]
    assert time_us == pytest.approx(best) == model_us(schedule[1:])
