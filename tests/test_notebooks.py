"""The shipped notebooks run, and nocsim shows itself in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "scenarios").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


class Watcher(NotebookClient):
    """Keeps the updates of a display, of which a notebook holds only the last."""

    updates = ()

    def process_message(self, message, *more):
        if message["msg_type"] == "update_display_data":
            self.updates += (message["content"]["data"]["text/html"],)
        return super().process_message(message, *more)


def execute(notebook, folder):
    client = Watcher(notebook, timeout=600, resources={"metadata": {"path": folder}})
    client.execute()
    return client


def shown(cell):
    return [kind for output in cell.get("outputs", []) for kind in output.get("data", {})]


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_and_shows_tables_and_pictures(path, tmp_path):
    cells = execute(nbformat.read(path, 4), tmp_path).nb.cells
    assert {"text/html", "image/png"} <= {kind for cell in cells for kind in shown(cell)}


def test_each_hook_of_the_notebook_is_short():
    cells = nbformat.read(NOTEBOOKS[0].with_name("hooks.ipynb"), 4).cells
    lines = [cell.source.count("\n") + 1 for cell in cells if cell.source.startswith("def ")]
    assert len(lines) == 3
    assert max(lines) <= 25


@pytest.mark.slow
def test_a_plot_shows_once_with_or_without_pyplot_and_a_run_shows_a_bar(tmp_path):
    sources = [
        "import nocsim as ns\nfrom nocsim.engine.control import progress\n"
        "progress.QUIET_SECONDS = -1\n"
        "r = ns.run(ns.example('mesh'))",
        "ns.plot.tail(r)",
        "r.plot()",
        "import matplotlib.pyplot as plt\nns.plot.tail(r, plt.subplots()[1])",
        "ns.plot.tail(r)",
        "r.plot()",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = execute(notebook, tmp_path)
    assert [shown(cell).count("image/png") for cell in client.nb.cells] == [0, 1, 1, 1, 1, 1]
    assert client.updates[0].startswith("<progress")
    assert client.updates[-1] == ""
