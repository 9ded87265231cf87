import h5py
import numpy as np
import pytest

from nocsim.workload.graphs import MessageGraph
from nocsim.workload.traces import read_trace

COLUMNS = {"cycle": [0.0, 9.0], "src": [0, 1], "dst": [1, 0], "flits": [4, 2]}


def expected(**more):
    return MessageGraph([0, 1], [1, 0], flits=[4, 2], cycle=[0, 9], after=[(1, 0)], **more)


@pytest.fixture
def store(tmp_path):
    def store(datasets):
        with h5py.File(tmp_path / "t.dat", "w") as file:
            file.update(datasets)
        return tmp_path / "t.dat"

    return store


@pytest.mark.parametrize("group", ["", "run/trace/"])
def test_columns_may_be_in_any_one_group(store, group):
    datasets = {group + name: x for name, x in (COLUMNS | {"after": [(1, 0)]}).items()}
    assert read_trace(store(datasets)) == expected()


def test_a_compound_dataset_with_pairs_of_ids(store):
    table = np.rec.fromarrays([*COLUMNS.values(), [b"ask", b"tell"]], names=[*COLUMNS, "id"])
    path = store({"trace": table, "after": np.array([[b"tell", b"ask"]])})
    assert read_trace(path) == expected(ids=["ask", "tell"])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"flits": [4]}, "flits has the shape (1,)"),
        ({"after": [1, 0]}, "after has the shape (2,)"),
        ({"id": [7, 7]}, "rows 0 and 1 both have id = 7"),
        ({"id": [7, 8], "after": [(8, 9)]}, "after has 9"),
        ({"dst": [1, 4]}, "message 1: destination = 4"),
        ({"other/source": [1]}, "it has traces in / and in /other"),
    ],
)
def test_mistakes_are_named(store, refusal, change, complaint):
    path = store(COLUMNS | change)
    assert refusal(lambda path: read_trace(path, nodes=4), path).startswith(complaint)


def test_a_truncated_file_is_refused(store, refusal):
    path = store(COLUMNS)
    path.write_bytes(path.read_bytes()[:-9])
    assert "not whole HDF5" in refusal(read_trace, path)


@pytest.mark.parametrize("is_soft", [False, True])
def test_a_column_may_be_a_link(tmp_path, is_soft):
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        file.update({"source": [0, 1], "destination": [1, 0], "flits": [4, 4], "a/raw": [7, 8]})
        file["cycle"] = h5py.SoftLink("/a/raw") if is_soft else file["a/raw"]
    assert read_trace(path).cycle.tolist() == [7, 8]
