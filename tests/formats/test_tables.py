"""The rules that all small tables share."""

import pytest

from nocsim import read_graph, read_pairs
from nocsim.base.errors import NocsimWarning

PAIRS = [{"source": 0, "destination": 1, "load": 0.25}]


@pytest.mark.parametrize("name", ["#a", "a#1", "link #1"])
def test_a_hash_in_a_name_hides_no_column(write, name):
    named = write("named.csv", f"source,target,name,latency\n0,1,{name},5 # slow\n")
    assert read_graph(named) == read_graph(write("plain.csv", "0,1,5\n"))


@pytest.mark.parametrize("mark", ["%", "//", "# format =", "# columns:"])
def test_a_header_may_be_any_comment(write, mark):
    assert read_pairs(write("m.txt", f"{mark} dst src load\n1 0 0.25\n"), "pairs") == PAIRS


def test_a_sentence_that_may_name_the_columns_is_reported(write):
    with pytest.warns(NocsimWarning, match="line 1: it is taken for a title"):
        read_graph(write("e.txt", "# Each line is source destination bandwidth\n0 1 64\n"))


@pytest.mark.parametrize("row", ["\t0,1,0.25", "0 1 0.25\t"])
def test_tabs_round_a_row_part_no_cells(write, row):
    assert read_pairs(write("m.txt", f"src dst load\n{row}\n")) == PAIRS


def test_the_column_numbers_of_pandas_are_no_pair(write, refusal):
    path = write("m.csv", "0,1,2\n0,3,0.1\n")
    assert "pandas" in refusal(lambda path: read_pairs(path, "pairs"), path)


def test_a_corner_may_put_the_receivers_down(write):
    assert read_pairs(write("m.csv", "rx/tx,0,1\n0,0,0\n1,0.25,0\n")) == PAIRS
