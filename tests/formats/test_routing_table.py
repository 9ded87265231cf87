import pytest

import nocsim as ns

SCENARIO = """
topology = { kind = "mesh", shape = [2] }
routing = { kind = "table", file = "routes.csv" }
traffic = [{ kind = "uniform", load = 0.1 }]
"""


def read(tmp_path, table):
    (tmp_path / "routes.csv").write_bytes(table.encode())
    (tmp_path / "net.toml").write_text(SCENARIO)
    return ns.read_scenario(tmp_path / "net.toml").routing


@pytest.mark.parametrize(
    "table",
    [
        "0,1,1\n1,0,0,2,3\n",
        "router,destination,next,vcs\n0,1,1,\n1,0,0,2 3\n",
        ",router,destination,next,vcs\n0,0,1,1,\n1,1,0,0,2 3\n",
        "router,destination,next,vcs,Remarks\n0,1,1,,east\n1,0,0,2 3,west\n",
        "\ufeffMy routes;;;\r\n\r\nVCs;Next hop;Router;Destination\r\n;1;0;1\r\n2 3;0;1;0\r\n",
    ],
)
def test_a_table_reads_however_it_was_saved(tmp_path, table):
    assert read(tmp_path, table) == ns.Table(rows=[(0, 1, 1), (1, 0, 0, 2, 3)])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("0,1,1\n1,0\n", "line 2: next = nothing"),
        ("router,destination,port\n0,1,1\n", "line 1: the column 'port' is not understood"),
        ("0,1,1,40\n", "line 1: a VC = 40"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, table, message):
    with pytest.raises(ns.InputError, match=message):
        read(tmp_path, table)
