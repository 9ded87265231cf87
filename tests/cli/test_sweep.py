import json

import pytest

SHORT = "--warmup 100 --cycles 500 --workers 1"


def test_a_sweep_varies_lists_and_tables_and_its_file_is_a_scenario(nocsim):
    vary = '--vary topology.shape=[2,2],[3,2] --vary routing={kind="xy_yx"},{kind="auto"}'
    done = nocsim(f"sweep mesh {SHORT} --loads 0.1 --seeds 2 --seed 7 {vary} -o s.h5 --json")
    points = json.loads(done.out)["points"]
    assert done.status == 0
    assert [point["seed"] for point in points] == [7, 8] * 4
    assert points[-1]["settings"] == {"topology.shape": [3, 2], "routing": {"kind": "auto"}}
    again = nocsim("run s.h5 --set topology.shape=[3,2] --load 0.1 --seed 8 --json")
    assert json.loads(again.out)["digest"] == points[-1]["digest"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("mesh --loads 0.1;0.2", "numbers and commas"),
        ("mesh --vary router.vcs", "key=value"),
        ("mesh --vary router.vcs=2,", "empty"),
        ("mesh --vary topology.shape=[4,4", "bracket"),
        ("mesh --vary num_vcs=2,4", "router.vcs"),
        ("mesh --vary router.vc=2,4", "did you mean vcs"),
        ("mesh --vary router.vcs=2 --vary router.vcs=4", "twice"),
        ("mesh --vary seed=1,2 --seed 3", "both set and varied"),
        ("mesh --set traffic.load=0.1", "--loads"),
        ("mesh --workers 2 --backend cuda", "leave one out"),
        ("classes --loads 0.1", "ambiguous"),
    ],
)
def test_a_bad_sweep_gets_one_line(nocsim, line, words):
    done = nocsim(f"sweep {line}")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert words in done.err
