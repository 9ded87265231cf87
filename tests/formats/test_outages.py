import json

import pytest

import nocsim as ns


def event(node="a", day=1.0, kind="start", **more):
    return {"node_id": node, "event_time": day, "event_type": f"fault_{kind}", **more}


EVENTS = [
    event("b", 1.5, fault_type={"Desc": "Überhitzt"}),
    event("a", 2),
    event("a", 2, "end"),
    event("b", 3),
    event("b", 4, "end"),
    event("c", 5),
    event("b", 7, "end"),
]
OUTAGES = [(0, 1.5, 4), (1, 2, 2), (0, 3, 7), (2, 5, 7)]


def read(tmp_path, content, encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
    (tmp_path / "faults.json").write_bytes(text.encode(encoding))
    return ns.read_outages(tmp_path / "faults.json")


@pytest.mark.parametrize("events", [EVENTS, EVENTS[::-1]])
def test_faults_may_overlap_last_no_time_or_never_end(tmp_path, events):
    assert read(tmp_path, events) == OUTAGES


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = json.dumps(EVENTS, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert read(tmp_path, text, encoding) == OUTAGES


def test_numbers_may_be_quoted_and_words_in_capitals(tmp_path):
    assert read(tmp_path, [event(7, "1.5"), event(" 7", 2, "END")]) == [(0, 1.5, 2)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "it is empty"),
        ("node_id,event_time\na,1", "line 1, column 1: it is not valid JSON"),
        ("[" * 100_000, "nests over 64 deep"),
        ([], "a list of one or more events"),
        (event(), "a list of one or more events"),
        ([event(), 3], "event 2: it has no number or text for node_id"),
        ([event(day=None)], "event 1: it has no number or text for event_time"),
        ([event(day="2024-01-02")], "event_time = 2024-01-02, but it should be days"),
        ([event(day=-1)], "event_time = -1"),
        ([event(day=float("nan"))], "event_time = nan"),
        ([event(kind="over")], "event_type = fault_over, but"),
        ([event(), event("b", 2, "end")], "event 2: node b has no fault to end on day 2"),
    ],
)
def test_a_bad_log_is_refused_by_name(tmp_path, content, words):
    with pytest.raises(ns.InputError, match=f"faults.json: .*{words}"):
        read(tmp_path, content)


def test_names_in_an_unknown_encoding_are_not_merged(write, refusal):
    events = [{"node_id": name, "event_time": 1, "event_type": "fault_start"} for name in "äö"]
    path = write("faults.json", json.dumps(events, ensure_ascii=False).encode("cp1252"))
    assert refusal(ns.read_outages, path).startswith("event 1: its node_id has letters in an")
