import bz2
import gzip
import lzma

import numpy as np
import pytest

from nocsim.base.errors import NocsimWarning
from nocsim.workload.graphs import MessageGraph
from nocsim.workload.traces import read_trace, stream, write_trace
from nocsim.workload.traces.csv import cells, values

HEADER = "cycle,source,destination,flits,id,after\n"
ROWS = "0,0,1,4,10,\n1000,1,2,8,11,10 12\n5,2,0,1,12,10\n"
CLEAN = HEADER + ROWS
GRAPH = MessageGraph(
    [0, 1, 2],
    [1, 2, 0],
    flits=[4, 8, 1],
    cycle=[0, 1000, 5],
    after=[(1, 0), (1, 2), (2, 0)],
    ids=[10, 11, 12],
)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
FORMS = {
    "clean": CLEAN,
    "bom, crlf and semicolons": "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "utf-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "spaces": CLEAN.replace(",", "  "),
    "no header": ROWS,
    "no last newline": CLEAN.rstrip(),
    "aliases": "Time, SRC, Dst, Size (flits), ID, Depends on\n" + ROWS,
    "title": "Trace of 3 messages\nby source, destination\n\n" + CLEAN,
    "header in a comment": "# " + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "quotes": QUOTED,
    "floats": CLEAN.replace("12,10", "12.0,10.0"),
    "reordered": "after,id,flits,dst,src,cycle\n,10,4,1,0,0\n10 12,11,8,2,1,1000\n10,12,1,0,2,5\n",
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "old newlines": CLEAN.replace("\n", "\r"),
    "bars": CLEAN.replace(",", "|"),
    "Excel's line for the separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "a title with numbers": "Run 3; 64 nodes, mesh\n" + CLEAN,
    "a title in Latin-1": "Größe\n".encode("latin-1") + CLEAN.encode(),
    "a comment with other marks": CLEAN + "# sent; not, as planned, resent\n",
    "exponent": CLEAN.replace("1000", "1E+03"),
    "thousands": CLEAN.replace("1000", "1'000"),
    "decimal comma": CLEAN.replace(",", ";").replace(";4;", ";4,0;"),
    "comments": CLEAN + '# the "end\n',
    "remarks": HEADER.replace("\n", ",note\n") + ROWS.replace("\n", ',"a, b\nc"\n'),
    "a word for nothing": CLEAN.replace("10,\n", "10,-1\n"),
    "comments after rows of words": ROWS.replace(",", " ").replace("\n", "\t# 11, or 12\n"),
    "comments after rows with commas": CLEAN.replace("\n", " # 12\n"),
    "a hash in a remark": "note,"
    + HEADER
    + "".join(f"see #{x}\n" for x in ROWS.split("\n")[:3]).replace("#", "#7,"),
    "a hash in the header": CLEAN.replace(",id,", ",id #,"),
    "a quoted comment": CLEAN + '"# so, at last",,\n',
    "indented by tabs": "".join(f"\t{x}\t\n" for x in CLEAN.replace(",", " ").splitlines()),
    "a list with semicolons": CLEAN.replace("10 12", '"10;12"'),
    "lists in brackets": CLEAN.replace("10 12", "[10 12]").replace(",", " "),
    "a sentence for a comment": "# packets from node 0 to all\n" + ROWS,
    "a label before the header": "# columns: " + CLEAN.replace(",", " "),
    "a header wider than its rows": (
        "index cycle src dst flits id after after_sent\n"
        '0 0 0 1 4 10\n1 1000 1 2 8 11 "10 12"\n2 5 2 0 1 12 10\n'
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_ways_to_save_it_agree(write, form):
    assert read_trace(write("t.csv", FORMS[form])) == GRAPH


def test_cell_by_cell_it_reads_the_same(write, monkeypatch):
    monkeypatch.setattr(values, "_digits", lambda _: None)
    assert read_trace(write("t.csv", CLEAN)) == GRAPH


def test_thousands_that_can_be_no_decimals_are_read(write):
    graph = read_trace(write("t.csv", 'cycle,src,dst,bytes\n1500,0,1,"2,000,000"\n'))
    assert (graph.cycle[0], graph.bytes[0]) == (1500, 2_000_000)


def test_a_first_cell_with_a_hash_is_never_dropped_in_silence(write, refusal):
    text = "id,cycle,src,dst,flits\nload,0,0,5,2\n# the reply\n#2,10,5,0,8\n"
    assert refusal(read_trace, write("t.csv", text)).startswith(
        "line 4: '#2,10,5,0,8' may be a comment, or a row whose id"
    )
    for cell in ("'#2", '"#2"'):
        assert read_trace(write("t.csv", text.replace("#2", cell))).ids.tolist() == ["load", "#2"]
    with pytest.warns(NocsimWarning, match="line 5: .* is left out"):  # no cycle starts with #
        assert read_trace(write("t.csv", CLEAN + "#7,0,1,4,13,\n")) == GRAPH


@pytest.mark.parametrize("numbers", ["0,1,2,3", ",0,1,2,3", "0\t1\t2\t3\t4\t5"])
def test_the_column_numbers_of_pandas_are_no_message(write, refusal, numbers):
    complaint = refusal(read_trace, write("t.csv", f"{numbers}\n5,0,4,2\n"))
    assert complaint.startswith("line 1:")
    assert "pandas" in complaint
    assert len(read_trace(write("t.csv", "cycle,src,dst,flits\n0,1,2,3\n5,0,4,2\n"))) == 2


def test_text_ids_multicasts_and_delays(write):
    text = """src,dst,bytes,delay_cycles,id,after,after_sent
    0,1 2,64,,ask,,
    1,,,30,think,ask,
    0,3,8,,more,,ask
    """
    assert read_trace(write("t.csv", text)) == MessageGraph(
        [0, 0, 1, 0],
        [1, 2, -1, 3],
        bytes=[64, 64, 0, 8],
        delay_cycles=[0, 0, 30, 0],
        copy=[0, 1, 0, 0],
        after=[(2, 0), (2, 1)],
        after_sent=[(3, 0)],
        ids=["ask", "ask", "think", "more"],
    )


def test_an_id_keeps_its_marks(write):
    text = 'src,dst,flits,id,after\n0,1,4,"a|b",\n0,1,4,#c,\n0,1,4,d#1,#c\n'
    graph = read_trace(write("t.csv", text))
    assert (graph.ids.tolist(), graph.after.tolist()) == (["a|b", "#c", "d#1"], [[2, 1]])


def test_a_row_may_wait_for_very_many(tmp_path):
    barrier = MessageGraph([0] * 30_001, 1, flits=1, after=[(30_000, x) for x in range(30_000)])
    write_trace(barrier, tmp_path / "t.csv")
    assert read_trace(tmp_path / "t.csv") == barrier


def test_without_ids_rows_count_from_0(write):
    path = write("t.csv", "cycle,src,dst,flits,after\n0,0,1,1,\n\n0,1,0,1,0\n")
    assert read_trace(path) == MessageGraph([0, 1], [1, 0], flits=1, after=[(1, 0)])
    assert not len(read_trace(path, dependencies=False).after)


def test_lines_and_ids_carry_across_chunks(write, refusal, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 100)
    monkeypatch.setattr(cells, "ROWS_IN_A_CHUNK", 7)
    rows = [
        f"{i},0,1,{'1e0' if i % 50 == 0 else 1},{i},{(i + 1) % 200 or ''}\n" for i in range(200)
    ]
    graph = read_trace(write("t.csv", HEADER + "".join(rows)))
    assert graph.ids is None
    assert np.array_equal(graph.after, [(i, i + 1) for i in range(199)])
    rows[170] = "0,0,1,x,170,\n"
    assert refusal(read_trace, write("t.csv", HEADER + "".join(rows))).startswith("line 172: flits")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ("0,0,1,four,13,\n", "line 5: flits = four"),
        ("-3,0,1,4,13,\n", "line 5: cycle = -3"),
        ("0.5,0,1,4,13,\n", "line 5: cycle = 0.5"),
        ("0,0,1,4 4,13,\n", "line 5: flits = 4 4"),
        ("0,0,1,99999999999999999999999,13,\n", "line 5: flits = 9999"),
        ("0,0,1,0,13,\n", "line 5: its size is missing"),
        ("0,,1,4,13,\n", "line 5: source is missing"),
        ("0,0,,4,13,\n", "line 5: destination is missing"),
        (",0,1,4,13,\n", "line 5: cycle is missing"),
        ("0,0,1,4,13,10,11\n", "line 5: '11' is beyond the last column"),
        ('0,0,1,4,"13,\n', "line 5: it is not a row"),
        ("0,0,1,4,1", "line 5: the file ends within the row"),
        ("0,0,16,4,13,\n", "line 5: destination = 16, but the nodes are 0 to 15"),
        ("0,0,1,4,11,\n", "line 5: id = 11, but line 3 has"),
        ("0,0,1,4,13,ask\n", "line 5: after has ask, but no row"),
        ("0,0,1,4,a,b\n0,0,1,4,b,a\n", "the dependencies form a cycle: message a waits for mes"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(write, refusal, row, complaint):
    path = write("t.csv", CLEAN + row)
    assert refusal(lambda path: read_trace(path, nodes=16), path).startswith(complaint)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "it is empty"),
        (HEADER, "it has no rows"),
        (CLEAN.replace("after", "aftr"), "name it after"),
        (CLEAN.replace("cycle", "time_ns"), "name it cycle"),
        (CLEAN.replace("flits", "size"), "no column flits or bytes"),
        (CLEAN.replace("id", "src"), "both give source"),
        (CLEAN.replace(",", ";").replace("1000", "1.000"), "may not be thousands"),
        (CLEAN.replace("1000", '"1,000"'), "may not be thousands"),
        (CLEAN.replace(",", ";").replace("1000", "1,500"), "may not be thousands"),
        ('src,dst,flits\n0,"1,0",4\n', "line 2: destination = 1,0"),
        ('src,dst,flits,id,after\n0,1,4,1200,\n0,1,4,7,"1,200"\n', "line 3: after has 1,200"),
        (CLEAN.replace("10 12", "10;12"), "line 3: it has both"),
        ("t,a,b,nbytes\n\n1,2,3,4\n", "line 1: there is no column source"),
        ("cycle,src,dst,flits,\n1,2,3,4,7\n", "line 2: '7' is beyond the last column"),
        pytest.param(CLEAN + "\n" * 1_100_000, "lines without a row follow", id="blank"),
        ("note;src;dst;flits;after\nsee 1,2;0;1;4;\n", "line 2: it has both ',' and ';'"),
        ("a,b,c,d\n0,0,1,4\n", "line 1: there is no column source"),
        ("id,src,dst,flits\né,0,1,4\n".encode("latin-1"), "unknown encoding"),
        (FORMS["gzip"][:-12], "cut short"),
    ],
)
def test_a_bad_file_is_refused(write, refusal, content, complaint):
    assert complaint in refusal(read_trace, write("t.csv", content))


def test_an_unknown_column_is_reported(write):
    with pytest.warns(NocsimWarning, match="'address' is not known"):
        read_trace(write("t.csv", "cycle,src,dst,flits,address\n0,0,1,1,0xff\n"))
