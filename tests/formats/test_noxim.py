from functools import partial

import pytest

from nocsim import NocsimWarning, read_pairs

read_noxim = partial(read_pairs, format="noxim")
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
        ("7", "dst = nothing"),
        ("0 1 0.1 0.1 0 9 10 4", "'4' is in no known column"),
        ("0 -1", "dst = -1"),
        ("0 1 half", "pir = half"),
        ("0 1 0.1 0.1 9 9", "t_off = 9"),
        ("0 1 0.1 0.1 0 9 9", "t_period = 9"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(write, refusal, row, complaint):
    assert refusal(read_noxim, write("t.txt", f"0 1\n{row}\n")).startswith(f"line 2: {complaint}")


@pytest.mark.parametrize(
    "text",
    [
        "% src dst pir\n0 1 0.1\n",
        "% A table for Noxim\n% 0 2 0.5\n 0 \t1\t\t0.1\t\n",
        "PIR;Dst;Src\n0,1;1;0\n",
        "src\tdst\tpor\tpir\n0\t1\t\t0.1\n",
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_header_may_say_that_it_is_noxims(write, text):
    assert read_pairs(write("t", text)) == [
        {"source": 0, "destination": 1, "packets_per_cycle": 0.1}
    ]


def test_two_rows_of_two_are_no_square(write):
    assert read_noxim(write("t", "2 5\n4 1\n")) == [
        {"source": 2, "destination": 5},
        {"source": 4, "destination": 1},
    ]
