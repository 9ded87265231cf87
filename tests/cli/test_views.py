import json
from pathlib import Path

import pytest

import nocsim as ns
from tests.support.monitored_runs import mesh, package


@pytest.fixture(scope="module")
def sweep():
    return ns.sweep(mesh().scenario, [0.1, 0.3], workers=1, progress=False)


@pytest.fixture(autouse=True)
def _files(nocsim, sweep):
    sweep.save("sweep.h5")
    package().save("full.h5")
    mesh().save("plain.h5")


@pytest.mark.parametrize(
    ("flags", "written", "start"),
    [
        ("", "full.png", b"\x89PNG"),
        ("--kind heat_map --show stalls -o a.pdf", "a.pdf", b"%PDF"),
        ("--kind time_series --show latency --cycles 100 400", "full.png", b"\x89PNG"),
        ("--kind stalls", "full.png", b"\x89PNG"),
        ("--kind matrix -o a.svg", "a.svg", b"<?xml"),
        ("--kind animation --frames 2", "full.gif", b"GIF"),
    ],
)
def test_each_kind_of_plot_is_written(nocsim, flags, written, start):
    assert nocsim(f"plot full.h5 {flags}") == (0, f"{written}\n", "")
    assert Path(written).read_bytes().startswith(start)


def test_several_files_are_overlaid_under_their_names_or_labels(nocsim):
    nocsim("plot full.h5 plain.h5 -o a.svg")
    assert "plain: mean" in Path("a.svg").read_text(encoding="utf-8")
    nocsim("plot full.h5 plain.h5 -o a.svg --label one --label two")
    assert "two: mean" in Path("a.svg").read_text(encoding="utf-8")


def test_a_report_writes_its_page_and_still_prints(nocsim):
    assert json.loads(nocsim("report plain.h5 -o x.html --json").out)["digest"] == mesh().digest
    assert mesh().digest in Path("x.html").read_text(encoding="utf-8")


def test_a_sweep_is_plotted_and_reported(nocsim, sweep):
    assert nocsim("plot sweep.h5") == (0, "sweep.png\n", "")
    nocsim("plot sweep.h5 sweep.h5 --label one --label two -o a.svg")
    assert "<!-- two" in Path("a.svg").read_text(encoding="utf-8")
    assert nocsim("report sweep.h5 -o x.html").out == f"{sweep}\n"
    assert sweep.digest in Path("x.html").read_text(encoding="utf-8")
    assert json.loads(nocsim("report sweep.h5 --json").out) == sweep.to_dict()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("plot plain.h5 --kind stalls", "telemetry.stalls = true"),
        ("plot full.h5 --kind pie", "heat_map"),
        ("plot full.h5 --show stalls", "--show is not for overview"),
        ("plot full.h5 --kind tail --frames 3", "--kind animation"),
        ("plot full.h5 --kind matrix --show flit", "did you mean flits?"),
        ("plot full.h5 plain.h5 --kind matrix", "draws one result"),
        ("plot full.h5 plain.h5 --label one", "--label of its own"),
        ("plot full.h5 plain.h5 -o plain.h5", "overwrite the input"),
        ("plot full.h5 -o a.gif", "end it in .png"),
        ("plot full.h5 --kind animation -o a.png", "end it in .gif"),
        ("plot sweep.h5 full.h5", "draw them apart"),
        ("plot sweep.h5 --kind tail", "leave --kind out"),
        ("plot full.h5 --kind latency_curve", "nocsim sweep"),
        ("report sweep.h5 --flows", "for one run"),
        ("report full.h5 -o a.txt", "end it in .html"),
        ("report full.h5 -o nowhere/a.html", "does not exist"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(nocsim, line, cause):
    outcome = nocsim(line)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert cause in outcome.err
    assert sorted(path.name for path in Path().iterdir()) == ["full.h5", "plain.h5", "sweep.h5"]
