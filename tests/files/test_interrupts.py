"""Ctrl-C and SIGTERM lose neither earlier work nor the work so far."""

import os
import signal
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import nocsim as ns
from nocsim.engine.control.progress import Terminal

pytestmark = pytest.mark.filterwarnings("ignore:the run was interrupted")
RUN = "run mesh --set topology.shape=[2,2] --warmup 50 --cycles 300"
SIGTERM_IN_THE_WINDOW = """
import signal
from nocsim.engine.control.progress import Terminal
Terminal.show = lambda _, phase, *__: phase == "measuring" and signal.raise_signal(signal.SIGTERM)
"""


def names():
    return sorted(path.name for path in Path().iterdir())


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture(autouse=True)
def _no_earlier_ctrl_c(monkeypatch):
    monkeypatch.setattr(Terminal, "_last_interrupt", float("-inf"))


def test_a_partial_result_goes_beside_a_complete_one(nocsim, ctrl_c_at):
    nocsim(f"{RUN} -o out.h5")
    Path("out.h5").chmod(0o600)
    before = Path("out.h5").read_bytes()
    ctrl_c_at(100)
    outcome = nocsim(f"{RUN} -o out.h5")
    assert (outcome.status, Path("out.h5").read_bytes()) == (130, before)
    assert "out.partial.h5" in outcome.err
    assert ns.load("out.partial.h5").cycles == 100
    assert stat.S_IMODE(Path("out.partial.h5").stat().st_mode) == 0o600


def test_it_replaces_only_a_shorter_try_at_the_same_run(nocsim, ctrl_c_at):
    for cycle, flags in ((100, ""), (200, ""), (150, ""), (250, "--seed 5")):
        ctrl_c_at(cycle)
        nocsim(f"{RUN} -o out.h5 {flags}")
    found = {name: ns.load(name).cycles for name in names()}
    assert found == {"out.h5": 200, "out.partial.h5": 150, "out.partial-2.h5": 250}
    ctrl_c_at(300)
    nocsim("run out.partial.h5 -o out.partial-2.h5")
    ns.load("out.h5").save("out.h5")
    assert {name: ns.load(name).cycles for name in found} == found


def test_a_program_that_saves_a_partial_result_or_sweep(result, sweep, small, ctrl_c_at):
    ctrl_c_at(100)
    for whole, partial in ((result, ns.run(small)), (sweep, replace(sweep, interrupted=True))):
        whole.save(name := f"{type(whole).__name__}.h5")
        for _ in range(2):
            with pytest.warns(ns.NocsimWarning, match=r"left as it was.*\.partial\.h5"):
                partial.save(name)
        assert ns.load(name).to_dict() == whole.to_dict()
        assert ns.load(name.replace(".", ".partial.")).to_dict() == partial.to_dict()
    assert len(names()) == 4


def test_a_co_simulation_that_ends_early_is_saved_where_it_is_told(result, small):
    result.save("out.h5")
    simulation = ns.Simulation(small.replace(run=ns.Run()))
    simulation.inject(0, 3)
    simulation.step(2)
    simulation.finish().save("out.h5")
    assert ns.load("out.h5").status == "interrupted"


def test_ctrl_c_at_the_very_end_of_a_run_stops_the_next(small, ctrl_c_at):
    ctrl_c_at(350)
    first = small.with_settings({"run.drain": False})
    results = ns.run_many([first, *[first.with_settings({"run.measure_cycles": 100})] * 2])
    assert [(x.status == "interrupted", x.cycles) for x in results] == [(False, 350), (True, 0)]


def test_ctrl_c_during_the_save_waits_for_it(nocsim, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    nocsim(f"{RUN} -o out.h5")
    assert ns.load("out.h5").cycles >= 350


def test_a_study_ends_with_its_finished_rows_beside_the_earlier_one(small, ctrl_c_at, capsys):
    def simulate(quick):
        study = ns.Study("Lengths")
        for cycles in (100, 1000, 100):
            ran = ns.run(small.with_settings({"run.measure_cycles": cycles}))
            study.add("runs", length_cycles=ran.window[1] - ran.window[0])
        return study

    ns.run_study(simulate, lambda _, figure: figure.subplots(), [])
    ctrl_c_at(800)
    with pytest.raises(SystemExit, match="130"):
        ns.run_study(simulate, print, [])
    assert "test_interrupts.partial.h5" in capsys.readouterr().err
    for name, lengths in (("h5", [100, 1000, 100]), ("partial.h5", [100])):
        assert ns.load(f"test_interrupts.{name}").table("runs")["length_cycles"].tolist() == lengths


def test_sigterm_saves_the_checkpoint_and_the_partial_result(nocsim):
    whole = nocsim(RUN).out.split("digest")[1].split()[0]
    line = f"{RUN} -o out.h5 --checkpoint saved"
    done = python(f"{SIGTERM_IN_THE_WINDOW}from nocsim.ui.cli import main; main()", *line.split())
    assert (done.returncode, done.stdout.split(":")[0]) == (143, "interrupted"), done.stderr
    assert (ns.load("out.h5").status, names()) == ("interrupted", ["out.h5", "saved"])
    assert nocsim(line).status == 0
    assert (ns.load("out.h5").digest, names()) == (whole, ["out.h5"])


def test_sigterm_ends_a_program_once_its_checkpoint_is_saved(result):
    script = "import nocsim as ns; ns.run(ns.example('mesh'), checkpoint='saved'); print('on')"
    done = python(SIGTERM_IN_THE_WINDOW + script)
    assert (done.returncode, done.stdout, done.stderr, names()) == (143, "", "", ["saved"])


def test_a_programs_own_handler_of_sigterm_stays(small, result, monkeypatch):
    received = []
    monkeypatch.setattr(Terminal, "show", lambda *_: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(signal.SIGTERM, lambda *_: received.append(True))
    try:
        assert ns.run(small).digest == result.digest
    finally:
        signal.signal(signal.SIGTERM, before)
    assert received
