from typing import NamedTuple

import pytest

from nocsim.ui.cli import invoke


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def nocsim(capsys, monkeypatch, tmp_path):
    """Runs a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda line: Outcome(invoke(line.split()), *capsys.readouterr())
