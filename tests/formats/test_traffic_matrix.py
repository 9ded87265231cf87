import pytest

from nocsim.io.traffic_matrix import read_traffic_matrix

PAIRS = [(0, 1, 0.1), (1, 2, 0.25), (2, 0, 0.5)]
FORMS = {
    "rows": "source,destination,load\n0,1,0.1\n1,2,0.25\n2,0,0.5\n",
    "no header": "0,1,0.1\n1,2,0.25\n2,0,0.5\n",
    "saved": "\ufeffMy loads\r\n\r\nRate;To;From;Note\r\n0,1;1;0;a\r\n25%;2;1;\r\n5E-01;0;2;\r\n",
    "square": "0,0.1,0\n0,0,0.25\n0.5,0,0\n",
    "title and spaces": "Loads on 3 nodes\n0 0.1 0\n0 0 0.25\n0.5 0 0\n",
    "labels": ",0,1,2\n0,0,0.1,0\n1,0,0,0.25\n2,0.5,0,0\n",
    "words, gaps": "src/dst,Node 2,Node 1,Node 0\nNode 0,,0.1,-\nNode 1,0.25,-,\nNode 2,-,,0.5\n",
    "column labels": "0,1,2\n0,0.1,0\n0,0,0.25\n0.5,0,0\n",
    "row labels": "n0,0,0.1,0\nn1,0,0,0.25\nn2,0.5,0,0\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(write, form):
    rows = read_traffic_matrix(write("m.csv", FORMS[form]))
    assert [(row["source"], row["destination"], row["load"]) for row in rows] == PAIRS


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("src,dst,load\n0,1,much\n", "line 2: load = much"),
        ("src,dst,load\n0,-1,0.1\n", "line 2: destination = -1"),
        ("src,dst,load\n0,1,0.1\n1,0\n", "line 3: load is missing"),
        ("src,dst,load\n0,1,0.1\n0,1,0.2\n", "line 3: 0 to 1 is also on line 2"),
        ("src,dst,load\n0,1,0,1\n", "line 1: column 4 has values but no name"),
        ("src,dst,GB/s\n0,1,5\n", "line 1: there is no column load"),
        ("0,0.1,0,0.2\n0.1,0,0,0.3\n", "line 1: the table has 2 rows of 4 columns"),
        ("0,0,0.1\n0,1,0.1\n1,0,0.1\n", "it may be three pairs or a matrix"),
        ("0,0\n0,0\n", "it has no load"),
    ],
)
def test_mistakes_are_named(write, refusal, text, complaint):
    assert refusal(read_traffic_matrix, write("m.csv", text)).startswith(complaint)
