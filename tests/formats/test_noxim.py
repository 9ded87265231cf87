import pytest

from nocsim.base.errors import NocsimWarning
from nocsim.files.text import TextFile
from nocsim.io.noxim import looks_like_noxim, read_noxim

FULL = {
    "source": 0,
    "destination": 5,
    "packets_per_cycle": 0.1,
    "after_send_packets_per_cycle": 0.2,
}
FULL |= {"on_cycle": 10, "off_cycle": 20, "period_cycles": 50}


@pytest.mark.parametrize("columns", range(2, 8))
def test_a_row_has_two_to_seven_columns(write, columns):
    row = dict(list(FULL.items())[:columns])
    text = "\ufeff% src dst\r\n\r\n" + "\t".join(map(str, row.values())) + " % why\r\n"
    assert read_noxim(write("t.txt", text)) == [row]


def test_values_that_noxim_passes_over_count_as_not_given(write):
    with pytest.warns(NocsimWarning, match="line 1: pir = 2 is above 1"):
        assert read_noxim(write("t.txt", "0 5 2 -1 -1 -1 0")) == [{"source": 0, "destination": 5}]


def test_a_source_that_asks_for_too_much_loads_with_a_warning(write):
    with pytest.warns(NocsimWarning, match=r"source 3 asks for up to 1\.2 packets"):
        assert len(read_noxim(write("t.txt", "3 1 0.6\n3 2 0.6\n"))) == 2


@pytest.mark.filterwarnings("error")
def test_rows_that_take_turns_do_not_add_up(write):
    read_noxim(write("t.txt", "3 1 0.6 0.6 0 10 30\n3 2 0.6 0.6 9 20 30\n"))


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("7", "'7' should be 2 to 7 numbers"),
        ("0 -1", "dst = -1"),
        ("0 1 0,5", "pir = 0,5"),
        ("0 1 0.1 0.1 9 9", "t_off = 9"),
        ("0 1 0.1 0.1 0 9 9", "t_period = 9"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(write, refusal, row, complaint):
    assert refusal(read_noxim, write("t.txt", f"0 1\n{row}\n")).startswith(f"line 2: {complaint}")


@pytest.mark.parametrize(
    ("text", "is_noxim"),
    [
        ("0 1 0.1\n", True),
        ("% a table\n0 1\n1 0\n", True),
        ("0 1 0.1\n1 2 0.1\n2 0 0.1\n", True),
        ("0 0 0.1\n0.1 0 0\n0 0.1 0\n", False),
        ("0,1,0.1\n", False),
        ("source destination load\n0 1 0.1\n", False),
    ],
)
def test_it_is_told_from_a_matrix(tmp_path, text, is_noxim):
    assert looks_like_noxim(TextFile(tmp_path, text)) == is_noxim
