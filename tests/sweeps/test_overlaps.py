"""Keys and files that would undo each other."""

import errno

import pytest

import nocsim as ns
from nocsim.experiments.sweeps.driver import Driver
from nocsim.experiments.sweeps.journal import Journal
from nocsim.results.hdf5_files import explaining
from nocsim.results.stored import whole
from nocsim.ui.cli import invoke
from tests.support.short_runs import scenario

SMALL = scenario(ns.Mesh(shape=(2, 2)), ns.Uniform(load=0.1, name="a"), cycles=200)


@pytest.mark.parametrize(
    "vary",
    [
        {"traffic.packet_flits": [1, 2], "traffic.a.packet_flits": [8]},
        {"router.vcs": [1, 2], "router": [{"buffer_flits": 8}]},
    ],
)
def test_a_varied_key_may_not_undo_another(vary):
    with pytest.raises(ns.InputError, match="would undo"):
        ns.sweep(SMALL, [0.1], vary=vary)


def test_nor_one_that_is_set(capsys):
    assert invoke(["sweep", "mesh", "--cycles", "50", "--vary", "run={warmup_cycles=100}"]) == 2
    assert "run.measure_cycles is both set and varied" in capsys.readouterr().err


def test_seeds_beyond_the_last_are_refused():
    with pytest.raises(ns.InputError, match="seed"):
        ns.sweep(SMALL.replace(seed=2**63 - 1), [0.1], seeds=2)


def test_sweeps_to_one_file_lose_nothing_of_each_other(tmp_path, monkeypatch):
    path, go_through = tmp_path / "sweep.h5", Driver.go_through
    first = ns.sweep(SMALL, [0.1], output=path, workers=1)
    with monkeypatch.context() as patch:
        patch.setattr(Driver, "go_through", lambda *arguments: not go_through(*arguments))
        with pytest.warns(ns.NocsimWarning):
            assert ns.sweep(SMALL, [0.2, 0.3], output=path, workers=1).interrupted
    assert ns.load(path).digest == first.digest
    ns.sweep(SMALL, [0.4], output=path, workers=1)
    assert len(list(tmp_path.glob("sweep.h5.points/*"))) == 2


def test_the_first_to_end_leaves_the_points_that_another_still_needs(tmp_path):
    result, (one, other) = ns.run(SMALL), (Journal(tmp_path / "sweep.h5") for _ in range(2))
    one.keep(SMALL, result)
    kept = other.find(SMALL)
    one.remove()
    one.use.end()
    assert whole(kept).tables.digest() == result.digest
    other.remove()
    other.use.end()
    assert not other.folder.exists()


def test_a_limit_of_the_system_is_not_taken_for_damage():
    with pytest.raises(ns.InputError, match="ulimit -n"), explaining("sweep.h5"):
        raise OSError(errno.EMFILE, "Too many open files")
