import json
import os

import h5py
import pytest

import nocsim as ns

NAME = "_$x$ <b>ü/1"


@pytest.fixture(scope="module")
def result():
    traffic = [ns.Uniform(load=0.1), ns.Flow(name=NAME, source=0, destination=5, load=0.1)]
    return ns.run(ns.Scenario(topology=ns.Mesh(shape=(4, 4)), traffic=traffic, seed=7))


@pytest.fixture
def path(result, tmp_path):
    result.save(tmp_path / "run.h5")
    return tmp_path / "run.h5"


def test_a_result_comes_back_whole_and_runs_again(result, path):
    loaded = ns.load(path)
    assert loaded.to_dict() == result.to_dict()
    assert loaded.hot_links() == result.hot_links()
    assert ns.run(loaded.scenario).digest == result.digest


def test_h5py_alone_reads_it(path):
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 1
        assert file.attrs["nocsim_version"] == ns.__version__
        scenario = json.loads(file.attrs["scenario"])
        assert (scenario["seed"], scenario["router"]["vcs"]) == (7, 4)
        assert file["classes/name"].asstr()[:].tolist() == ["uniform", NAME]
        assert all(dataset.attrs["unit"] for group in file.values() for dataset in group.values())


def test_a_truncated_file_is_refused(path):
    path.write_bytes(path.read_bytes()[:3000])
    with pytest.raises(ns.InputError, match="damaged or cut short"):
        ns.load(path)


def test_changed_counts_are_noticed(path):
    with h5py.File(path, "r+") as file:
        file["links/flits"][0] += 1
    with pytest.raises(ns.InputError, match="damaged"):
        ns.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(ns.InputError, match=r"format version 99.*upgrade"):
        ns.load(path)


def test_a_full_disk_leaves_the_old_file(result, path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ns.InputError, match="No space left"):
        result.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_plot_shows_names_as_typed(path):
    legend = ns.load(path).plot(path.with_suffix(".png")).axes[1].get_legend()
    assert legend.get_texts()[1].get_text().startswith(NAME)
    assert not legend.get_texts()[1].get_parse_math()
    assert path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
