import pytest

import nocsim as ns
from nocsim.engine.control.stepper import Stepper
from tests.cli.conftest import nocsim  # noqa: F401
from tests.support.short_runs import scenario


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def small():
    return scenario(ns.Mesh(shape=(2, 2)), ns.Uniform(load=0.2), cycles=300, warmup=50)


@pytest.fixture(scope="session")
def result(small):
    return ns.run(small)


@pytest.fixture(scope="session")
def sweep(small):
    return ns.sweep(small, [0.1, 0.2], workers=1)


@pytest.fixture
def ctrl_c_at(monkeypatch):
    """Makes every run take Ctrl-C at this cycle."""
    advance = Stepper._advance

    def at(cycle):
        def interrupted(self, stops):
            advance(self, [min(stop, cycle) for stop in stops])
            self.terminal.interrupted = self.backend.runs[0].now == cycle

        monkeypatch.setattr(Stepper, "_advance", interrupted)

    return at
