"""No output replaces an input."""

import os
from pathlib import Path

import pytest

import nocsim as ns
from nocsim.engine.control.stepper import Stepper
from nocsim.experiments.sweeps.driver import Driver

MESH = 'topology = {kind = "mesh", shape = [2, 2]}\n'
UNIFORM = 'traffic = {kind = "uniform", load = 0.1}\n'
GRAPH = ns.MessageGraph([0, 1], [1, 2], flits=4)
ANYNET = "router 0 node 0 router 1\nrouter 1 node 1\n"


def traffic(kind, file, more=""):
    return f'{MESH}traffic = {{kind = "{kind}", file = "{file}"{more}}}'


INPUTS = {
    "scenario": ("app.toml", None, MESH + UNIFORM),
    "trace": ("app.h5", None, traffic("trace", "app.h5")),
    "chakra by prefix": ("t.1.et", "", traffic("trace", "t")),
    "chakra by a rank": ("t.1.et", "", traffic("trace", "t.0.et")),
    "chakra by folder": ("t.1.et", "", traffic("trace", ".")),
    "matrix": ("m.csv", "src,dst,load\n0,1,0.1\n", traffic("matrix", "m.csv")),
    "sizes": (
        "s.txt",
        "0 0\n1000 100\n",
        traffic("poisson_flows", "s.txt", ", load = 0.1, flows = 9"),
    ),
    "anynet": ("n.net", ANYNET, f'{UNIFORM}topology = {{kind = "anynet", file = "n.net"}}'),
    "rank": ("r.py", "#", f'{MESH}{UNIFORM}scheduler = {{kind = "pifo", rank = "r.py:rank"}}'),
    "booksim": (
        "n.net",
        ANYNET,
        "topology = anynet; routing_function = min; network_file = n.net;",
    ),
}


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def refused(nocsim, monkeypatch):
    """Asserts that a command is refused before it simulates, and changes no file."""

    def check(line, words="would overwrite the input"):
        before = files()
        with monkeypatch.context() as patch:
            for runner in (Stepper, Driver):
                patch.setattr(runner, "go_through", lambda *_: pytest.fail("it began"))
            outcome = nocsim(line)
        assert (outcome.status, outcome.out) == (2, "")
        assert words in outcome.err.splitlines()[-1]
        assert files() == before

    return check


def write(name):
    """The names of the scenario and of the input."""
    file, content, text = INPUTS[name]
    ns.write_trace(GRAPH, "app.h5")
    Path("t.0.et").touch()
    Path(scenario := "app.cfg" if name == "booksim" else "app.toml").write_text(text)
    if content is not None:
        Path(file).write_text(content)
    return scenario, file


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("output", ["run -o", "run --checkpoint", "sweep -o", "convert -o"])
def test_no_command_replaces_a_file_of_its_scenario(refused, name, output):
    (scenario, file), (command, flag) = write(name), output.split()
    refused(f"{command} {scenario} {flag} {file}")


def test_by_any_other_name(refused, tmp_path):
    write("trace")
    Path("soft.h5").symlink_to("app.h5")
    Path("here").symlink_to(".")
    os.link("app.h5", "hard.h5")
    for name in ("soft.h5", "hard.h5", "here/app.h5", f"../{tmp_path.name}/app.h5"):
        refused(f"run app.toml -o {name}")
        refused(f"run app.toml --set traffic.file={name} -o app.h5")


def test_a_trace_that_only_a_flag_names(refused):
    write("trace")
    ns.write_trace(GRAPH, "other.h5")
    refused("run app.toml --set traffic.file=other.h5 -o other.h5")
    refused("sweep app.toml --vary traffic.file=app.h5,other.h5 -o other.h5")


def test_a_stored_result_and_its_trace(nocsim, refused):
    write("trace")
    assert nocsim("run app.toml -o run.png").status == 0
    Path("page.html").symlink_to("app.h5")
    for line in ("run run.png -o run.png", "sweep run.png -o run.png", "plot run.png"):
        refused(line)
    for line in ("run run.png -o app.h5", "report run.png --perfetto app.h5"):
        refused(line)
    refused("report run.png -o page.html")
    assert nocsim("run app.toml -o run.png").status == 0


def test_two_outputs_need_two_files(refused, result):
    result.save("run.h5")
    Path("link.h5").symlink_to("new.h5")
    Path("a.html").write_text("mine")
    os.link("a.html", "a.json")
    refused("run mesh -o new.h5 --checkpoint link.h5", "two outputs")
    refused("report run.h5 -o a.html --perfetto a.json", "two outputs")


def test_no_call_replaces_an_input(result, sweep, small):
    Path("in.csv").write_text("src,dst,load\n0,1,0.1\n")
    ns.read_pairs("in.csv")
    for suffix in ("h5", "png", "html"):
        Path(f"in.{suffix}").symlink_to("in.csv")
    before = files()
    for call in (
        lambda: result.save("in.h5"),
        lambda: result.plot("in.png"),
        lambda: result.save_page("in.html"),
        lambda: sweep.save("in.h5"),
        lambda: ns.Study("title").save("in.h5"),
        lambda: ns.sweep(small, output="in.h5"),
        lambda: ns.run(small, checkpoint="in.h5"),
        lambda: ns.write_trace(GRAPH, "in.csv"),
    ):
        with pytest.raises(ns.InputError, match="would overwrite the input"):
            call()
    assert files() == before


def test_a_program_may_update_a_trace_or_a_result(result):
    ns.write_trace(GRAPH, "t.h5")
    ns.write_trace(ns.read_trace("t.h5"), "t.h5")
    result.save("run.h5")
    ns.load("run.h5").save("run.h5")
    assert (ns.read_trace("t.h5"), ns.load("run.h5").digest) == (GRAPH, result.digest)
    with pytest.raises(ns.InputError, match="would overwrite the input"):
        result.save("t.h5")
    with pytest.raises(ns.InputError, match="would overwrite the input"):
        ns.write_trace(GRAPH, "run.h5")


def test_a_removed_input_frees_its_name(result):
    ns.write_trace(GRAPH, "t.h5")
    ns.read_trace("t.h5")
    Path("t.h5").unlink()
    for _ in range(2):
        result.save("t.h5")
    assert ns.load("t.h5").digest == result.digest


@pytest.mark.parametrize("flags", [[], ["--trace", "test_inputs.h5"]])
def test_a_study_stops_as_soon_as_it_names_its_own_output(flags, capsys):
    def simulate(quick, trace):
        assert not trace
        ns.Trace(file="test_inputs.h5")
        pytest.fail("it went on")

    ns.write_trace(GRAPH, "test_inputs.h5")
    with pytest.raises(SystemExit, match="2"):
        ns.run_study(simulate, print, flags, trace="a trace")
    assert "would overwrite the input" in capsys.readouterr().err
    assert ns.read_trace("test_inputs.h5") == GRAPH
